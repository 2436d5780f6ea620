"""Failures that a user can act on. The command prints them as one line and exits with their code."""

from importlib.util import find_spec


class AbsaError(Exception):
    """Base of every expected failure."""

    exit_code = 1


class RequestError(AbsaError):
    """The request is wrong or an input cannot be read."""

    exit_code = 2


class GateError(AbsaError):
    """A quality gate stopped the run."""

    exit_code = 3


class RetryableError(AbsaError):
    """The same command may well succeed when run again."""

    exit_code = 75


def first_line(error: BaseException) -> str:
    """A library's complaint, short enough to quote in a one-line message."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def require_training_extra() -> None:
    """Say at once, and not after an hour of training, that the plain install lacks a library."""
    for module in ("matplotlib", "optuna", "sklearn", "stopwordsiso", "tensorboard"):
        if not find_spec(module):
            raise RequestError(f"Training needs {module}. Run: pip install 'absa-batch[train]'")


def require_gensim() -> None:
    """Likewise for the one library that no extra can install."""
    if not find_spec("gensim"):
        raise RequestError("The embedding method needs gensim. In the checkout, run: scripts/install-gensim")
