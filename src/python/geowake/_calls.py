"""Python values as the library spells them, and calls that Ctrl-C can leave."""

from __future__ import annotations

import contextlib
import logging
import os
import threading
from collections.abc import Callable, Container, Iterable, Sequence
from concurrent.futures import Future
from datetime import date, timedelta
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from .errors import InvalidError

if TYPE_CHECKING:
    from ._native import Handle

Time = str | date | timedelta | int
Duration = str | timedelta
Names = str | Sequence[str]
Path = str | os.PathLike[str]
Ids = str | int | Iterable[str | int]

T = TypeVar("T")

_log = logging.getLogger("geowake")

# How long an interrupted call may take to wind up before it is left to do so in the background.
_GRACE_SECONDS = 1


def interruptible(call: Callable[[bytearray], T]) -> T:
    """Waits for `call` on another thread, since a signal cannot reach Python while C blocks."""
    stop = bytearray(1)
    if threading.current_thread() is not threading.main_thread():
        return call(stop)
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(call(stop))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        return outcome.result()
    except BaseException:
        stop[0] = 1
        with contextlib.suppress(Exception):
            outcome.exception(_GRACE_SECONDS)
        raise


def in_place(call: Callable[[bytearray | None], T]) -> T:
    """Spares a thread for a call that looks for signals itself, and changes nothing.

    It refuses to start a wait, during which it could not look.
    """
    try:
        return call(None)
    except BlockingIOError as error:
        if error.args:  # From a signal's handler.
            raise
    return interruptible(call)


def is_open(handle: Handle | None, what: str) -> Handle:
    if handle is None:
        raise InvalidError(f"the {what} is closed")
    return handle


def log_notices(store: Handle) -> None:
    for notice in _native.take_notices(store):
        _log.warning("%s", notice)


def refuse_unknown(options: Iterable[str], known: Container[str]) -> None:
    for keyword in options:
        if keyword not in known:
            raise TypeError(f"unexpected keyword argument {keyword!r}")


def text(value: object) -> str | None:
    return None if value is None else str(value)


def path(value: Path | None) -> str | None:
    return None if value is None else os.path.expanduser(value)


def joined_paths(paths: Iterable[Path]) -> bytes:
    """Each ends with a NUL."""
    each = [os.fsencode(os.path.expanduser(path)) for path in paths]
    if any(b"\0" in path for path in each):
        raise InvalidError("a path cannot hold a NUL")
    return b"".join(path + b"\0" for path in each)


def commas(value: str | Iterable[str] | None) -> str | None:
    return value if value is None or isinstance(value, str) else ",".join(value)


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _id(value: object) -> str:
    """As a frame's ids are written: pandas turns integers into reals beside a gap."""
    if value is None or isinstance(value, bytes) or _is_collection(value):
        raise TypeError(f"an id is text or a number, and no {type(value).__name__}")
    if isinstance(value, Real) and not isinstance(value, Integral) and float(value).is_integer():
        return f"{float(value):.0f}"
    return str(value)


def each_id(value: Any) -> list[str]:
    """One id or many, each once."""
    if isinstance(value, str):
        return [str(value)]
    return list(dict.fromkeys(map(_id, value if _is_collection(value) else [value])))


def joined_ids(value: Any) -> str:
    """Each ends with a NUL."""
    each = each_id(value)
    if any("\0" in id for id in each):
        raise InvalidError("an id cannot hold a NUL")
    return "".join(f"{id}\0" for id in each)


def time(value: Time | None) -> str | None:
    if isinstance(value, timedelta):
        return f"{value // timedelta(milliseconds=1):+}ms"
    return value.isoformat() if isinstance(value, date) else text(value)


def duration(value: Duration | None) -> str | None:
    return (
        f"{value // timedelta(milliseconds=1)}ms" if isinstance(value, timedelta) else text(value)
    )


def distance(value: str | float | None) -> str | None:
    return value if value is None or isinstance(value, str) else f"{value:f}m"
