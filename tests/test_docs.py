"""The manual, held to the product."""

import re
import shlex
import shutil

import pytest

from absa_batch import connect
from absa_batch.cli.arguments import build_parser
from absa_batch.core.settings import load_settings
from absa_batch.pipeline.settings import ScoreSettings
from absa_batch.train.distill import DistillRecipe
from tests.support import ROOT

PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
COMMANDS = build_parser()._subparsers._group_actions[0].choices


def test_the_demo_and_the_commands_documented_on_it_run(cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    lines = re.findall(r"\$\(BIN\)/absa-batch (.*)", (ROOT / "Makefile").read_text())
    lines += [line for page in PAGES.values() for line in re.findall(r"^absa-batch (.*demo/.*)", page, re.MULTILINE)]
    assert len(lines) > 8
    for line in lines:
        command, _, target = line.partition(" > ")
        code, out, err = cli(*shlex.split(command))
        assert code == 0, (line, err)
        if line.endswith("hotel-table.sql --store demo/store"):
            assert out.strip() in PAGES[ROOT / "README.md"]
        if target:
            (tmp_path / target).write_text(out, encoding="utf-8")
    db = connect("demo/store")
    for query in re.findall(r"```sql\n(.*?)```", PAGES[ROOT / "docs" / "questions.md"], re.DOTALL):
        db.sql(query).fetchall()
    worst = "select arg_max(category, negative) from hotel_aspects where hotel_id = 'melati'"
    assert db.sql(worst).fetchall() == [("ac",)]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_documented_and_its_example_parses(name):
    assert any(f"absa-batch {name}" in page for page in PAGES.values())
    example = COMMANDS[name].epilog.splitlines()[-1].partition(" > ")[0]
    assert build_parser().parse_args(shlex.split(example)[1:]).command == name


def test_links_lead_somewhere():
    links = [(path, link) for path, page in PAGES.items() for link in re.findall(r"\]\((?!http)([^)#]+)", page)]
    assert links
    assert [link for path, link in links if not (path.parent / link).exists()] == []


def test_the_example_config_shows_every_default_and_the_recipe_loads():
    path = ROOT / "configs" / "score.yaml"
    assert load_settings(path, ScoreSettings) == ScoreSettings()
    assert set(re.findall(r"^(\w+):", path.read_text(), re.MULTILINE)) == set(ScoreSettings.__struct_fields__)
    assert load_settings(ROOT / "configs" / "bundled.yaml", DistillRecipe).student.languages == ("id", "en")
    assert load_settings(ROOT / "configs" / "distill.yaml", DistillRecipe).models
