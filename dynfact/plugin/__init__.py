"""dynfact as fairseq sees it. Importing this package registers the tasks, criterion and architectures."""

import importlib.util

from dynfact import collect_garbage_less_often
from dynfact.plugin.reporting import report_errors_in_one_line

collect_garbage_less_often()
report_errors_in_one_line()

if importlib.util.find_spec("fairseq") is None:
    from dynfact.errors import DynfactError

    raise DynfactError("fairseq is not installed; install it with: pip install --no-deps fairseq==0.12.2")

from dynfact.plugin import criterion, tasks  # noqa: E402, F401
from dynfact.plugin.model import register_architectures  # noqa: E402

register_architectures()
