"""A type's state, live or at a past time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypedDict

from typing_extensions import Self, Unpack

from . import _calls, _native
from .basis import Basis, basis_of, warn
from .table import Table


class Selection(TypedDict, total=False):
    """A feature must meet every condition."""

    id: _calls.Ids | None
    bbox: Sequence[float] | None
    near: Sequence[float] | None
    within: str | float | None
    crs: str | int | None
    sort: _calls.Names | None
    limit: int | None
    columns: _calls.Names | None


def select(
    stop: bytearray | None,
    view: _native.Handle,
    only_count: bool,
    filter: str | None,
    *,
    id: _calls.Ids | None = None,
    bbox: Sequence[float] | None = None,
    near: Sequence[float] | None = None,
    within: str | float | None = None,
    crs: str | int | None = None,
    sort: _calls.Names | None = None,
    limit: int | None = None,
    columns: _calls.Names | None = None,
) -> tuple[Any, Basis]:
    result, basis = _native.query(
        stop,
        view,
        only_count,
        filter,
        _calls.ids(id),
        bbox,
        near,
        _calls.distance(within),
        _calls.text(crs),
        _calls.names(sort),
        _calls.limit(limit),
        _calls.names(columns),
    )
    return result, basis_of(basis)


class View:
    """A state held in memory, for many quick queries. Threads may share it."""

    def __init__(self, handle: _native.Handle, geometry: str | None) -> None:
        self._handle: _native.Handle | None = handle
        self._geometry = geometry

    def query(self, filter: str | None = None, **selection: Unpack[Selection]) -> Table:
        view = _calls.is_open(self._handle, "view")
        table, basis = select(None, view, False, filter, **selection)
        warn(basis)
        return Table(table, self._geometry, basis)

    def count(self, filter: str | None = None, **selection: Unpack[Selection]) -> int:
        count, basis = select(None, _calls.is_open(self._handle, "view"), True, filter, **selection)
        warn(basis)
        return int(count)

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
