"""A type's changes as they happen."""

from __future__ import annotations

import json
import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from typing_extensions import Self

from . import _native
from .errors import Error

# Between waits, it looks for Ctrl-C and for a `close` by another thread.
_WAIT_SECONDS = 0.05


def _follow(view: _native.Handle, failures: list[Error]) -> None:
    try:
        _native.follow(view)
    except Error as failure:
        failures.append(failure.with_traceback(None))


class Events(Iterator[dict[str, Any]]):
    """GeoJSON Features, each with `event`: changed, removed, expired or cleared."""

    def __init__(
        self, view: _native.Handle, filter: str | None, is_past: bool, idle: float
    ) -> None:
        self._handle: _native.Handle | None = _native.subscribe(view, filter)
        self._idle = idle
        self._lines: deque[bytes] = deque()
        self._reading = threading.Lock()
        self._failures: list[Error] = []
        if is_past:
            threading.Thread(target=_follow, args=[view, self._failures], daemon=True).start()

    def __next__(self) -> dict[str, Any]:
        with self._reading:
            deadline = time.monotonic() + self._idle
            while (handle := self._handle) is not None:
                left = max(deadline - time.monotonic(), 0)
                if not self._lines:
                    self._read(handle, min(left, _WAIT_SECONDS))
                if self._lines:
                    event: dict[str, Any] = json.loads(self._lines.popleft())
                    return event
                if not left:
                    break
        raise StopIteration

    def _read(self, handle: _native.Handle, seconds: float) -> None:
        has_failed = bool(self._failures)
        try:
            self._lines += _native.read_events(handle, math.ceil(seconds * 1000)).splitlines()
            if has_failed and not self._lines:
                raise self._failures[0]
        except Error:
            self.close()
            raise

    def close(self) -> None:
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
