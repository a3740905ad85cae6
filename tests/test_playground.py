"""What the playground refuses. test_viewer_pages.py checks its numbers in a browser."""

import numpy as np
import pytest

from minicaps import MinicapsError
from minicaps.visual.playground import write_playground


@pytest.mark.parametrize(
    "arguments",
    [
        [np.ones((3, 2, 3))],
        [np.ones((3, 2))],
        [np.ones((0, 2, 2))],
        [np.ones((65, 2, 2))],
        [np.ones((3, 7, 2))],
        [np.full((3, 2, 2), np.nan)],
        ["votes"],
        [np.ones((3, 2, 2)), 0],
        [np.ones((3, 2, 2)), 51],
        [np.ones((3, 2, 2)), 3, 0.0],
    ],
)
def test_bad_input_writes_nothing(arguments, tmp_path):
    with pytest.raises(MinicapsError, match="playground"):
        write_playground(tmp_path / "page.html", *arguments)
    assert not list(tmp_path.iterdir())
