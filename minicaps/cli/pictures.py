"""Where a command's picture goes."""

from pathlib import Path

from minicaps.cli.report import say
from minicaps.data.writing import check_writable
from minicaps.errors import MinicapsError

FORMATS = (".png", ".svg", ".pdf")


def picture_path(given: str | None, model: str | None, name: str, *others: str | None) -> Path | None:
    """The file that --plot names, or else one beside the model, if it can be written there."""
    if given is None and model is None:
        return None
    path = Path(given) if given is not None else Path(str(model)).with_suffix(f".{name}.png")
    try:
        if path.suffix.lower() not in FORMATS:
            raise MinicapsError(f"--plot {given}: the name must end in {', '.join(FORMATS)}")
        if any(other and Path(other).resolve() == path.resolve() for other in (model, *others)):
            raise MinicapsError(f"cannot write {path}: the command uses that name for another file")
        check_writable(path, replaces="picture")
    except MinicapsError as error:
        if given is not None:
            raise
        say(f"No picture: {error}")
        return None
    return path
