"""A type's changes as they happen."""

from __future__ import annotations

import json
import socket
import threading
from collections.abc import Iterator
from typing import Any

from typing_extensions import Self

from . import _native, errors
from .basis import basis_of


class Events(Iterator[dict[str, Any]]):
    """GeoJSON Features, each with `event`: changed, removed, expired or cleared."""

    def __init__(
        self, type: _native.Handle, filter: str | None, since: str | None, idle: float | None
    ) -> None:
        self._socket, sender = socket.socketpair()
        self._socket.settimeout(idle)
        self._lines: Iterator[bytes] = iter(())
        self._rest = b""
        with sender:
            handle, basis = _native.listen(type, filter, since, sender.fileno())
        self._handle: _native.Handle | None = handle
        self._first_basis = basis_of(basis)
        if since is not None:
            threading.Thread(target=_native.follow, args=[self._handle], daemon=True).start()

    def __next__(self) -> dict[str, Any]:
        while self._handle is not None:
            if line := next(self._lines, None):
                event: dict[str, Any] = json.loads(line)
                return event
            try:
                received = self._socket.recv(1 << 20)
            except (TimeoutError, BlockingIOError):
                break
            self._take(received)
        raise StopIteration

    def _take(self, received: bytes) -> None:
        self._rest += received
        if b"\n" in received:
            *lines, self._rest = self._rest.split(b"\n")
            self._lines = iter(lines)
        elif not received and self._handle is not None:
            self.close()
            status, _, message = self._rest.partition(b" ")
            raise errors._of(int(status), message.replace(b"\r", b"\n"))

    def close(self) -> None:
        handle, self._handle = self._handle, None
        if handle is not None:
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def __del__(self) -> None:
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
