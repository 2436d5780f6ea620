import csv
import json
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from absa_batch import connect
from absa_batch.cli.main import run
from absa_batch.core.ray_start import quiet_environment

# Whatever starts Ray in a test inherits the switches that keep it off the network.
_ray_home = tempfile.TemporaryDirectory()
os.environ.update(quiet_environment(Path(_ray_home.name)), HF_HUB_OFFLINE="1", AWS_EC2_METADATA_DISABLED="true")
os.environ.pop("RAY_ADDRESS", None)
# Tests share the cores, and torch's threads would spin while they wait for each other.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Runs a command in this process."""

    def call(*args):
        capfd.readouterr()
        return Outcome(run([str(arg) for arg in args]), *capfd.readouterr())

    return call


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def score(cli, store):
    """Scores into `store`, and returns the run's report."""

    def call(*args):
        code, out, err = cli("score", *args, "--store", store, "--json")
        assert code == 0, err
        return json.loads(out) | {"log": err}

    return call


@pytest.fixture
def query(store):
    return lambda sql, **options: connect(store, **options).sql(sql).fetchall()


@pytest.fixture
def dump(tmp_path):
    """Writes a CSV file from a header and rows."""

    def write(name, header, *rows):
        path = tmp_path / "dumps" / name
        path.parent.mkdir(exist_ok=True)
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header.split(","), *rows])
        return path

    return write


@pytest.fixture(scope="session")
def extractor():
    from absa_batch import Extractor

    return Extractor.load(device="cpu")
