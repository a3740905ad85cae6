"""Where a command's picture goes."""

from pathlib import Path

from minicaps.data.writing import check_writable
from minicaps.errors import MinicapsError

FORMATS = (".png", ".svg", ".pdf")


def picture_path(given: str | None, model: str | None, name: str, *inputs: str | None) -> Path | None:
    """The file that --plot names, or else one beside the model, unless that folder is closed to us."""
    if given is not None:
        if Path(given).suffix.lower() not in FORMATS:
            raise MinicapsError(f"--plot {given}: the name must end in {', '.join(FORMATS)}")
        check_writable(given, model, *inputs)
        return Path(given)
    if model is None:
        return None
    beside = Path(model).with_name(f"{Path(model).stem}.{name}.png")
    try:
        check_writable(beside)
    except MinicapsError:
        return None
    return beside
