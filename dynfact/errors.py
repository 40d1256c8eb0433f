"""The one exception that stands for a user's mistake."""


class DynfactError(Exception):
    """Bad input or settings. The message is one line that names the cause."""


def first_line(error: BaseException) -> str:
    """Shorten another library's error so that it fits in one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
