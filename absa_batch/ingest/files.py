"""From what the user typed to the dump files that it means."""

import glob
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from natsort import natsorted
from pyarrow.fs import FileType

from absa_batch.core.errors import RequestError
from absa_batch.core.places import Place

KINDS = {
    ".parquet": "parquet", ".pq": "parquet", ".csv": "csv", ".tsv": "csv",
    ".json": "json", ".jsonl": "json", ".ndjson": "json", ".xlsx": "xlsx", ".xls": "xlsx",
}  # fmt: skip

_MONTH = (
    r"(?:jan(?:uar[iy])?|feb(?:ruar[iy])?|mar(?:et|ch)?|apr(?:il)?|mei|may|jun[ie]?|jul[iy]?"
    r"|a(?:gu|ug|gt)(?:stus|ust)?|sep(?:tember)?|o[kc]t(?:ober)?|nov(?:ember)?|de[sc](?:ember)?)"
)
_YEAR = r"20\d\d"
_DATE_IN_NAME = re.compile(
    rf"(?<!\d)(?:{_YEAR}[-_.]?[01]\d(?:[-_.]?[0-3]\d(?:[-_T ]?\d\d[-_.:]?\d\d(?:[-_.:]?\d\d)?Z?)?)?"
    rf"|\d\d?[-_.]\d\d?[-_.](?:20)?\d\d|[0-3]\d[01]\d{_YEAR}"
    rf"|(?:(?:[0-2]?\d|3[01])[-_ ]?)?(?<![a-z]){_MONTH}[-_ ]?{_YEAR}|{_YEAR})(?!\d)",
    re.IGNORECASE,
)
_COPY_SUFFIX = re.compile(r"^(?:copy of|salinan) |(?:\s*\(\d+\)|[-_ ]+(?:copy|salinan)(?: \d+)?)+$", re.IGNORECASE)


def _unzipped(file: Place) -> PurePosixPath:
    return PurePosixPath(re.sub(r"(?i)\.gz$", "", file.name))


def kind_of(file: Place) -> str | None:
    """One of the values of `KINDS`, by the file's ending."""
    return KINDS.get(_unzipped(file).suffix.lower())


def hotel_from_name(file: Place) -> str:
    """The file's name without dates or copy suffixes, so that it is the same every night."""
    stem = _unzipped(file).stem
    bare = _DATE_IN_NAME.sub("", _COPY_SUFFIX.sub("", stem))
    return _COPY_SUFFIX.sub("", bare).strip("-_. ") or "unnamed"


def _in_folder(folder: Place) -> list[Place]:
    """Its files, leaving out hidden ones, spreadsheets' lock files and any store inside it."""
    files = folder.files(recursive=True)
    stores = tuple({f.path.partition("/_delta_log/")[0] + "/" for f in files if "/_delta_log/" in f.path})
    return [
        file
        for file in files
        if not file.path.startswith(stores)
        and not any(part.startswith((".", "_", "~$")) for part in file.path[len(folder.path) :].split("/"))
    ]


def _matches(place: Place) -> list[Place]:
    if not place.on_s3:
        return [Place(path) for path in glob.glob(place.path, recursive=True)]  # noqa: PTH207
    root = Place(re.split(r"[*?\[]", place.path)[0].rpartition("/")[0], on_s3=True)
    patterns = (place.path, place.path.replace("**/", ""))
    return [
        file
        for file in _in_folder(root)
        if any(fnmatchcase(file.path, pattern) for pattern in patterns)
        and ("**" in place.path or file.path.count("/") == place.path.count("/"))
    ]


def find_dumps(inputs: Sequence[str]) -> tuple[list[Place], list[Place]]:
    """The dump files in order of arrival, and the other files that lay among them.

    That order is the order of the inputs, and by name within each.
    """
    dumps: dict[Place, None] = {}
    others: dict[Place, None] = {}
    for address in inputs:
        place = Place.of(address)
        named = [place] if place.exists() else _matches(place) if glob.has_magic(place.path) else []
        if not named:
            raise RequestError(f"Cannot read {address}: no such file or folder.")
        found = [f for p in named for f in (_in_folder(p) if p.info().type == FileType.Directory else [p])]
        if not any(map(kind_of, found)):
            raise RequestError(f"Cannot read {address}: no file there ends in {', '.join(KINDS)} (.gz may follow).")
        for file in natsorted(found, key=str):
            (dumps if kind_of(file) else others)[file] = None
    return list(dumps), list(others)
