"""The one error that minicaps raises on purpose."""


class MinicapsError(ValueError):
    """Bad input. The message is one line that names the cause, so the command line prints it as it is."""
