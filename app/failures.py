"""One line for each failure that is the input's or the machine's, and not a bug."""

from ..core import SurefootError

_OUT_OF_MEMORY = ("out of memory", "allocate memory")  # torch raises these as plain RuntimeErrors


def describe(error: Exception) -> str | None:
    match error:
        case SurefootError():
            return str(error)
        case OSError():
            return f"{error.strerror or error}" + (f": {error.filename}" if error.filename else ".")
    if isinstance(error, MemoryError) or any(words in str(error) for words in _OUT_OF_MEMORY):
        return "There is not enough memory. Close other programs, or choose a smaller model with --model."
    return None
