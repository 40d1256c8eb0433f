"""The exceptions that stand for a user's mistake."""


class DynfactError(Exception):
    """Bad input or settings. The message is one line that names the cause."""


class TooManySegmentsError(DynfactError):
    """A file has more than can be translated."""


class LongSegmentError(DynfactError):
    """A file has a segment that is too long to translate."""


class UnknownFormatError(DynfactError):
    """`resembles` names the format that the file's content comes nearest to."""

    def __init__(self, message: str, resembles: str) -> None:
        super().__init__(message)
        self.resembles = resembles


def first_line(error: BaseException) -> str:
    """Shorten another library's error so that it fits in one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
