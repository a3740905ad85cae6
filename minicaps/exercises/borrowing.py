"""Notice an answer that lets minicaps, or the published solutions, do its work."""

import re
import sys
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any

_WHOLE_ANSWERS = re.compile(
    r"minicaps\.(exercises|kernels\.(reference|cpu|gpu)|nn\.optimisers|nn\.routers|ops\..*\.(dynamic_routing|route)$)"
)
_ENGINE = re.compile(r"minicaps\.(tensor|gradcheck|ops|nn)\.(?!.*\.(__init__|data|shape)$)")


class Borrowed(Exception):
    def __init__(self, name: str, stack: traceback.StackSummary) -> None:
        self.name, self.stack = name, stack


def call_watched(function: Callable[..., Any], *arguments: object, engine_allowed: bool) -> Any:
    """What runs is watched, not what is written, so another name for the same op changes nothing."""
    found: list[Borrowed] = []
    start, tracer = sys._getframe(), sys.gettrace()

    def on_call(frame: FrameType, event: str, argument: object) -> None:
        name = f"{_module(frame)}.{frame.f_code.co_qualname}"
        if found or name.endswith("<module>"):  # an import is no use
            return
        if _WHOLE_ANSWERS.match(name) or (_ENGINE.match(name) and not engine_allowed) or _is_solutions(frame):
            caller = frame.f_back
            while caller and caller is not start and not _module(caller).startswith("minicaps."):
                caller = caller.f_back
            if caller is start:  # and not something that minicaps calls in turn
                found.append(Borrowed(name, traceback.extract_stack(frame)))

    sys.settrace(on_call)
    try:
        returned = function(*arguments)
    finally:
        sys.settrace(tracer)
    if found:
        raise found[0]
    return returned


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _is_solutions(frame: FrameType) -> bool:
    is_checked = _module(frame) in ("student", "__main__")
    return not is_checked and str(frame.f_globals.get("__doc__")).startswith("Solutions to exercises.py")
