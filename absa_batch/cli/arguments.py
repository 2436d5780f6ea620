"""Every command's arguments and help. This imports nothing heavy, so `--help` is quick."""

from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import NoReturn

from absa_batch.core.errors import RequestError
from absa_batch.core.tasks import TASKS


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise RequestError(f"{message} (see {self.prog} --help)")


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} has no '='")
    return name, value


def _store(parser: ArgumentParser) -> None:
    parser.add_argument("--store", required=True, help="a folder or an s3:// address")


def _model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="NAME_OR_DIR", help="a fine-tuned model (default: the bundled one)")
    parser.add_argument("--model-format", metavar="NAME", help="lego or gas, for a model that records no format")
    parser.add_argument("--device", choices=["cpu", "cuda"], help="default: a GPU when there is one")
    parser.add_argument("--precision", help="int8, bf16 or fp32 (default: int8 on a CPU, bf16 on a GPU)")


def _run(parser: ArgumentParser) -> None:
    _store(parser)
    _model(parser)
    parser.add_argument("--classifier", metavar="DIR", help="also store each review's chance of being positive")
    parser.add_argument("--task", choices=["aste", "uabsa"], help="uabsa leaves out the opinion (default: aste)")
    parser.add_argument("--workers", type=int, metavar="N", help="Ray actors, or 0 for none (default: as pays)")
    parser.add_argument("--config", type=Path, metavar="FILE", help="a YAML file of settings; options override it")
    parser.add_argument("--dry-run", action="store_true", help="say what would be done, and change nothing")
    parser.add_argument("--json", action="store_true", help="print the run's report as JSON")


def _column(add: Callable[..., object]) -> None:
    add(
        "--column",
        action="append",
        type=_pair,
        metavar="FIELD=NAME",
        help="a field's column, as in text=isi",
    )


def _dumps(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a file, folder, glob or s3:// address")
    add = parser.add_argument_group("reading dumps").add_argument
    _column(add)
    add("--keep", action="append", metavar="NAMES", help="other columns to store, as in city,brand")
    add("--hotel", help="the hotel of rows that name none")
    add("--source", help="the site of rows that name none")
    add("--rating-scale", type=int, metavar="N", help="the best rating, such as 5 or 10")
    add("--date-order", choices=["dmy", "mdy"], help="how to read 03/04/2026")
    add("--scraped-at", metavar="YYYY-MM-DD", help="the day that '2 weeks ago' counts back from")
    add("--time-zone", help="default: Asia/Jakarta")
    add("--encoding", help="of text files (default: utf-8)")


def _views(parser: ArgumentParser) -> None:
    _store(parser)
    parser.add_argument("--taxonomy", type=Path, metavar="FILE", help="in place of the default one")
    parser.add_argument("--as-of-run", type=int, metavar="RUN_ID", help="the store as that run left it")


def _training(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a stopped run goes on from here")
    parser.add_argument("--set", action="append", type=_pair, metavar="NAME=VALUE", help="as in schedule.epochs=3")


def _team(parser: ArgumentParser) -> None:
    parser.add_argument("--workers", type=int, metavar="N", help="1 needs no Ray (default: one for each GPU, or 1)")


def _polarity(parser: ArgumentParser) -> None:
    parser.add_argument("labelled", metavar="LABELLED_CSV", help="texts with labels or stars, in any kind of dump")
    parser.add_argument("--encoder", metavar="NAME", help="a folder or hub name (default: XLM-R base)")
    _column(parser.add_argument)
    parser.add_argument("--config", type=Path, metavar="FILE", help="a YAML recipe")
    _training(parser)


def _recipe(parser: ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG", help="a YAML recipe")
    _training(parser)
    _team(parser)


def build_parser() -> ArgumentParser:
    """The parser. `command` names a function of `cli.commands` or `cli.training`."""
    root = _Parser(prog="absa-batch", description="Turn hotel reviews into (aspect, opinion, sentiment) triplets.")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, example: str) -> ArgumentParser:
        epilog = f"example:\n  absa-batch {name} {example}"
        return commands.add_parser(
            name, help=purpose, description=purpose, epilog=epilog, formatter_class=RawDescriptionHelpFormatter
        )

    parser = command("score", "Add what is new in review dumps to a store.", "dumps/ --store store/")
    _run(parser)
    _dumps(parser)

    parser = command("sql", "Query a store with DuckDB.", '"from hotel_aspects" --store store/')
    query = parser.add_mutually_exclusive_group(required=True)
    query.add_argument("query", nargs="?")
    query.add_argument("--file", type=Path, help="read the query from a file")
    _views(parser)
    parser.add_argument("--format", choices=["table", "csv", "json", "parquet"], help="default: by --out, or table")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")

    parser = command("report", "Write one HTML page for hotel managers.", "--store store/ --out report.html")
    _views(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    parser.add_argument("--hotel", metavar="ID", help="only this hotel, so that the file can go to its manager")
    parser.add_argument("--competitor", action="append", metavar="ID", help="compare --hotel with this one; repeatable")
    parser.add_argument("--language", choices=["en", "id"], default="en", help="the one that it opens in")
    for limit in ("--since", "--until"):
        parser.add_argument(limit, type=date.fromisoformat, metavar="YYYY-MM-DD")

    parser = command("export", "Copy the views for a BI tool or Excel.", "--store store/ --out reviews.xlsx")
    _views(parser)
    parser.add_argument("--out", type=Path, required=True, help="a .xlsx or .duckdb file, or a folder for Parquet")
    parser.add_argument("--format", choices=["parquet", "duckdb", "xlsx"], help="default: by --out")
    parser.add_argument("--hotel", metavar="ID", help="only this hotel")

    command("taxonomy", "Print the default taxonomy, to edit and pass to --taxonomy.", "> taxonomy.yaml")

    parser = command("extract", "Print each text's triplets as a line of JSON.", '"Kamar bersih, tapi AC gak dingin"')
    parser.add_argument("texts", nargs="+", metavar="TEXT")
    parser.add_argument("--task", choices=list(TASKS), default="aste")
    _model(parser)

    _run(command("rescore", "Move stored reviews to another model or task.", "--store store/ --model runs/mine"))

    parser = command("forget", "Erase reviews from a store for good.", "r-1042 --hotel melati --store store/")
    parser.add_argument("review_ids", nargs="+", metavar="REVIEW_ID")
    _store(parser)
    parser.add_argument("--hotel", help="needed when several hotels share an id")
    parser.add_argument("--source", help="needed when several sources share an id")

    _store(command("compact", "Merge a store's small files.", "--store store/"))

    parser = command("evaluate", "Measure a model on a labelled file, and sort its mistakes.", "data/airy/dev.txt")
    parser.add_argument("labelled", type=Path, metavar="LABELLED_FILE")
    _model(parser)
    parser.add_argument("--free", action="store_true", help="as the papers do: each task's own prompt, unconstrained")
    parser.add_argument("--json", action="store_true", help="print JSON")

    parser = command("fetch-airy", "Download the paper's labelled hotel reviews.", "--out data/airy")
    parser.add_argument("--out", type=Path, default=Path("data/airy"), metavar="DIR", help="default: data/airy")
    parser.add_argument("--mirror", metavar="URL", help="a folder that holds the same three files")

    _recipe(command("train", "Fine-tune a model on labelled triplets.", "configs/adapt.yaml --out runs/mine"))
    _recipe(command("compare", "Run the paper's stage-by-stage search.", "configs/paper/stages.yaml --out runs/stages"))
    _recipe(command("distill", "Train a small mT5 on teachers' labels.", "configs/distill.yaml --out runs/small"))

    parser = command("train-classifier", "Train whole-review sentiment.", "reviews.csv --out runs/polarity")
    _polarity(parser)
    _team(parser)
    parser.add_argument("--search", type=int, metavar="TRIALS", help="first search the paper's space, on Ray Tune")

    parser = command(
        "compare-classifiers", "Run the paper's augmentation experiment.", "reviews.csv --out runs/augment"
    )
    _polarity(parser)
    parser.add_argument("--fits", type=int, default=5, metavar="N", help="of each method (default: 5)")
    parser.add_argument("--method", action="append", metavar="NAME", help="only this one, such as swap; repeatable")
    parser.add_argument("--positive-share", type=float, metavar="SHARE", help="thin the table to this, such as 0.65")
    return root
