from collections.abc import Sequence
from typing import Any, final

@final
class Handle: ...

version: str

_Basis = tuple[bool, int | None, str | None, list[str]]

def open_store(
    brokers: str | None,
    kafka_config: str | None,
    catalog: str | None,
    data: str | None,
    authorizations: str | None,
    timeout: str | None,
    replication_factor: int,
    /,
) -> Handle: ...
def take_notices(store: Handle, /) -> list[str]: ...
def type_names(store: Handle, /) -> list[str]: ...
def open_type(store: Handle, name: str, /) -> Handle: ...
def create_type(
    store: Handle,
    name: str,
    spec: str,
    time: str | None,
    crs: str | None,
    expiry: str | None,
    retention: str | None,
    partitions: int,
    /,
) -> Handle: ...
def describe(type: Handle, /) -> tuple[str, str, str | None]:
    """The spec, the CRS and the default geometry."""

def drop(type: Handle, /) -> None: ...
def write(
    stop: bytearray | None,
    store: Handle,
    stream: object,
    name: str,
    id: str | None,
    time: str | None,
    geometry: str | None,
    lon: str | None,
    lat: str | None,
    crs: str | None,
    label: str | None,
    /,
) -> int: ...
def remove(type: Handle, ids: str | None, /) -> None:
    """Each id ends with a NUL. None clears the type."""

def open_view(
    type: Handle,
    live: bool,
    at: str | None,
    log_time: str | None,
    read_behind: str | None,
    filter: str | None,
    /,
) -> Handle: ...
def basis(view: Handle, /) -> _Basis: ...
def sync(view: Handle, /) -> None: ...
def query(
    stop: bytearray | None,
    view: Handle,
    only_count: bool,
    filter: str | None,
    ids: str | None,
    bbox: Sequence[float] | None,
    near: Sequence[float] | None,
    within: str | None,
    crs: str | None,
    sort: str | None,
    limit: int,
    columns: str | None,
    /,
) -> tuple[Any, _Basis]:
    """A table's handle, or the count. Each id ends with a NUL."""

def history(
    stop: bytearray | None,
    type: Handle,
    as_line: bool,
    filter: str | None,
    ids: str | None,
    start: str | None,
    end: str | None,
    bbox: Sequence[float] | None,
    crs: str | None,
    limit: int,
    columns: str | None,
    /,
) -> tuple[Handle, _Basis]: ...
def rows(table: Handle, /) -> int: ...
def export(table: Handle, /) -> object: ...
def listen(
    type: Handle, filter: str | None, since: str | None, socket: int, /
) -> tuple[Handle, _Basis]: ...
def follow(subscription: Handle, /) -> None: ...
