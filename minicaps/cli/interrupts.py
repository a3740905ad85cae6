"""Ctrl-C may stop the work, but not the saving of it."""

import signal
import threading
from collections.abc import Callable


def work_then_save(work: Callable[[], object], save: Callable[[], object]) -> None:
    """The first Ctrl-C ends `work`. Any other, or one during `save`, waits until `save` has returned."""
    pressed, may_stop = False, True

    def on_ctrl_c(*_: object) -> None:
        nonlocal pressed, may_stop
        pressed = True
        if may_stop:
            may_stop = False
            raise KeyboardInterrupt

    usual = signal.getsignal(signal.SIGINT)
    can_hear = usual is signal.default_int_handler and threading.current_thread() is threading.main_thread()
    if can_hear:
        signal.signal(signal.SIGINT, on_ctrl_c)
    try:
        try:
            work()
        finally:
            may_stop = False
    except Exception:
        if not pressed:  # compiled code may hand an interruption on as another error
            raise
    finally:
        try:
            save()
        finally:
            if can_hear:
                signal.signal(signal.SIGINT, usual)
    if pressed:
        raise KeyboardInterrupt
