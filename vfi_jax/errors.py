"""The error that users can act on."""


class VfiError(ValueError):
    """Bad input or a failed job. The message is one line that names the file and the cause."""


def printable(text: str) -> str:
    """Escapes what a file name may hold and a terminal should not get, such as a newline."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def one_line(error: Exception) -> str:
    """What to tell the user of a `VfiError` or an `OSError`."""
    if isinstance(error, OSError) and error.filename:
        return printable(f"{error.filename}: {error.strerror}")
    return printable(str(error))
