"""Hotel reviews to (aspect, opinion, sentiment) triplets, in Parquet and SQL."""

from importlib import import_module
from typing import TYPE_CHECKING

from absa_batch.core.errors import AbsaError, GateError, RequestError, RetryableError

if TYPE_CHECKING:
    from absa_batch.analytics.views import connect
    from absa_batch.classify.classifier import Classifier
    from absa_batch.core.records import Triplet
    from absa_batch.extract.extractor import Extractor

__all__ = ["AbsaError", "Classifier", "Extractor", "GateError", "RequestError", "RetryableError", "Triplet", "connect"]

# Imported on first use, so that querying never loads torch and extracting never loads DuckDB.
_HOMES = {
    "Classifier": "classify.classifier",
    "Extractor": "extract.extractor",
    "Triplet": "core.records",
    "connect": "analytics.views",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
