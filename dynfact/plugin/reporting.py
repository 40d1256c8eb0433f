"""Makes fairseq's programs end as ours do on a user's mistake: one line, and exit status 2."""

import os
import sys
import warnings
from types import TracebackType

from dynfact.errors import DynfactError


def report_errors_in_one_line() -> None:
    previous = sys.excepthook
    os.environ.setdefault("HYDRA_FULL_ERROR", "1")  # or fairseq-hydra-train would print each error's traceback itself
    # fairseq draws these on every run, and a user can do nothing about them.
    warnings.filterwarnings("ignore", "'pin_memory' argument")
    warnings.filterwarnings("ignore", r"(?s).*(hydra\.cc/docs|hydra\.experimental)")

    def report(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        # fairseq re-raises what goes wrong in loading a checkpoint as a bare Exception.
        ours = error.__context__ if kind is Exception else error
        if not isinstance(ours, DynfactError) or hasattr(sys, "ps1"):
            previous(kind, error, traceback)
            return
        print(f"dynfact: {ours}", file=sys.stderr)
        sys.exit(2)

    sys.excepthook = report
