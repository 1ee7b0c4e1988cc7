"""Python values as the library spells them, and calls that Ctrl-C can leave."""

from __future__ import annotations

import contextlib
import logging
import math
import os
import threading
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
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
Spec = Names | Mapping[str, str]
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


def log(notice: str) -> None:
    """The native module marks those that are routine."""
    message = notice.removeprefix("\1")
    _log.log(logging.WARNING if message == notice else logging.INFO, "%s", message)


def log_notices(store: Handle) -> None:
    for notice in _native.take_notices(store):
        log(notice)


def refuse_unknown(options: Iterable[str], known: Container[str]) -> None:
    for keyword in options:
        if keyword not in known:
            raise TypeError(f"unexpected keyword argument {keyword!r}")


def wrong(what: str, expected: str, value: object) -> TypeError:
    return TypeError(f"{what}: expected {expected}, got {type(value).__name__}")


def string(what: str, value: object, expected: str = "text") -> str:
    if not isinstance(value, str):
        raise wrong(what, expected, value)
    if "\0" in value:
        raise InvalidError(f"{what} cannot hold a NUL")
    return value


def optional(what: str, value: object) -> str | None:
    return None if value is None else string(what, value)


def text(what: str, value: object) -> str | None:
    """Of one thing that can spell itself, such as a number, a CRS or a time zone."""
    if _is_collection(value) or isinstance(value, bytes):
        raise wrong(what, "one value", value)
    return None if value is None else string(what, str(value))


class Named:
    """A type, which can stand wherever its name can."""

    name: str

    def __str__(self) -> str:
        return self.name


def type_name(what: str, value: object) -> str:
    if hasattr(value, "__arrow_c_stream__") or hasattr(value, "columns"):
        raise TypeError(
            f"{what}: expected a type or its name, got {type(value).__name__}. Write it to a type "
            'first, with store.write("name", frame)'
        )
    return string(what, value.name if isinstance(value, Named) else value, "a type or its name")


def optional_type(what: str, value: object) -> str | None:
    return None if value is None else type_name(what, value)


def integer(what: str, value: Any) -> int:
    if not isinstance(value, Integral):
        raise wrong(what, "a whole number", value)
    if abs(int(value)) >= 2**31:
        raise InvalidError(f"{what}: {value} is out of range")
    return int(value)


def real(what: str, value: Any, expected: str = "a number") -> float:
    if isinstance(value, str | bytes) or _is_collection(value) or not hasattr(value, "__float__"):
        raise wrong(what, expected, value)
    return float(value)


def seconds(what: str, value: float | timedelta | None) -> float:
    """None is for ever."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    return math.inf if value is None else real(what, value, "seconds or a timedelta")


def path(what: str, value: object) -> str:
    if isinstance(value, bytes | os.PathLike):
        value = os.fsdecode(value)
    return os.path.expanduser(string(what, value, "a path"))


def joined_paths(what: str, paths: Iterable[Path]) -> bytes:
    """Each ends with a NUL."""
    return b"".join(os.fsencode(path(what, each)) + b"\0" for each in paths)


def commas(what: str, value: Any) -> str | None:
    each = value if _is_collection(value) else [value]
    expected = "text or a list of texts"
    return None if value is None else ",".join(string(what, one, expected) for one in each)


def spec(what: str, value: Spec | None) -> str | None:
    """Also from a list of attributes, or from their types by name."""
    if isinstance(value, Mapping):
        value = [f"{name}:{string(f'{what}[{name!r}]', kind)}" for name, kind in value.items()]
    return commas(what, value)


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


def time(what: str, value: Time | None) -> str | None:
    if isinstance(value, timedelta):
        return f"{value // timedelta(milliseconds=1):+}ms"
    return value.isoformat() if isinstance(value, date) else text(what, value)


def duration(what: str, value: Duration | None) -> str | None:
    return (
        f"{value // timedelta(milliseconds=1)}ms"
        if isinstance(value, timedelta)
        else text(what, value)
    )


def distance(what: str, value: str | float | None) -> str | None:
    if value is None or isinstance(value, str):
        return optional(what, value)
    return f"{real(what, value, 'metres, or text with a unit'):f}m"
