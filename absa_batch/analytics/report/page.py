"""The report as one file: its data, styles, script and chart library, with nothing to fetch."""

import re
from collections.abc import Sequence
from datetime import date
from importlib.resources import files
from pathlib import Path

import msgspec
import msgspec.yaml
from duckdb import DuckDBPyConnection

from absa_batch.analytics.export import require_hotel
from absa_batch.analytics.query import querying
from absa_batch.analytics.report.facts import gather
from absa_batch.core.errors import RequestError
from absa_batch.core.places import Place


@querying()
def write_report(
    db: DuckDBPyConnection,
    out: Path,
    *,
    language: str = "en",
    hotel: str | None = None,
    competitors: Sequence[str] = (),
    since: date | None = None,
    until: date | None = None,
) -> None:
    """Write the report of every hotel, or of one. The connection is of no use afterwards."""
    if competitors and hotel is None:
        raise RequestError("--competitor needs --hotel.")
    for named in [] if hotel is None else [hotel, *competitors]:
        require_hotel(db, named)
    here = files(__package__)
    data = gather(db, hotel, competitors, since, until) | {
        "language": language,
        "words": msgspec.yaml.decode(here.joinpath("words.yaml").read_bytes()),
    }
    parts = {
        "language": language,
        # With no "<" in it, no review can close the element that holds the data.
        "data": msgspec.json.encode(data).decode().replace("<", r"\u003c"),
        "style": here.joinpath("style.css").read_text(encoding="utf-8"),
        "script": here.joinpath("script.js").read_text(encoding="utf-8"),
        "plotly": files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8"),
    }
    page = re.sub(r"\{\{(\w+)\}\}", lambda match: parts[match[1]], here.joinpath("page.html").read_text("utf-8"))
    Place.of(out).write_bytes(page.encode())
