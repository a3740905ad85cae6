"""The one error that minicaps raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class MinicapsError(ValueError):
    """Bad input. The message is one line that names the cause, so the command line prints it as it is."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the name of the file before whatever goes wrong in reading it."""
    try:
        yield
    except MinicapsError as error:
        raise type(error)(f"{source}: {error}") from error
    except OSError as error:
        raise MinicapsError(f"{source}: {error.strerror or error}") from error
