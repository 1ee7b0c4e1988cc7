"""A type's state, live or at a past time."""

from __future__ import annotations

from typing import Any, Literal

from typing_extensions import Self, Unpack, overload

from . import _calls, _native
from .basis import Basis, basis_of
from .question import Kind, QueryOptions, result_of, settings_of
from .table import Table


class View:
    """A state held in memory, for many quick queries. Threads may share it."""

    def __init__(self, handle: _native.Handle) -> None:
        self._handle: _native.Handle | None = handle

    def _ask(self, **options: Any) -> Any:
        view = _calls.is_open(self._handle, "view")
        return result_of(
            _native.ask(None, view, None, Kind.QUERY, settings_of(Kind.QUERY, options))
        )

    @overload
    def query(
        self, filter: str | None = None, *, count: Literal[True], **options: Unpack[QueryOptions]
    ) -> int: ...
    @overload
    def query(
        self,
        filter: str | None = None,
        *,
        count: Literal[False] = False,
        **options: Unpack[QueryOptions],
    ) -> Table: ...
    def query(self, filter: str | None = None, **options: Any) -> Any:
        return self._ask(filter=filter, **options)

    def count(self, filter: str | None = None, **options: Unpack[QueryOptions]) -> int:
        return int(self._ask(filter=filter, count=True, **options))

    @property
    def basis(self) -> Basis:
        """What its answers rest on just now."""
        return basis_of(_native.basis(_calls.is_open(self._handle, "view")))

    def sync(self) -> None:
        """Waits until a live view shows all that the log now holds."""
        view = _calls.is_open(self._handle, "view")
        _calls.interruptible(lambda _: _native.sync(view))

    def close(self) -> None:
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
