"""The entry point: logging, signals and exit codes."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from absa_batch.cli.arguments import build_parser
from absa_batch.core.errors import AbsaError, RetryableError


def run(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. A bug keeps its traceback."""
    log, handler = logging.getLogger("absa_batch"), logging.StreamHandler()
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    try:
        args = build_parser().parse_args(argv)
        from absa_batch.cli import commands, training

        (vars(commands) | vars(training))[args.command.replace("-", "_")](args)
        sys.stdout.flush()
    except AbsaError as error:
        print(f"absa-batch: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt as stop:
        print(f"absa-batch: {str(stop) or 'Interrupted.'} Run it again to go on.", file=sys.stderr)
        return RetryableError.exit_code
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _stop(*_: object) -> None:
    # Not an Exception, so that no library on the way up can swallow it.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt("Stopped by SIGTERM.")


def main() -> NoReturn:
    """The `absa-batch` command."""
    signal.signal(signal.SIGTERM, _stop)
    code = run()
    if code:  # A scoring thread may still be inside native code, which a normal exit would abort.
        sys.stderr.flush()
        os._exit(code)
    gc.freeze()  # Sweeping the libraries' objects on the way out takes a tenth of a second.
    sys.exit(0)
