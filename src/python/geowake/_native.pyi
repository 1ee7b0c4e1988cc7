from collections.abc import Callable
from typing import final

@final
class Handle: ...

version: str

_Basis = tuple[bool, int | None, str | None, int | None, int | None, list[str]] | None
"""None for a whole answer."""
_Answer = tuple[Handle | int | None, str, _Basis, list[str]]
_Deliver = Callable[[bytes, bool], bool]
"""Takes the new lines of a run that follows, and whether it has caught up. False ends the run."""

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
def open_type(stop: bytearray | None, store: Handle, name: str, /) -> Handle: ...
def create_type(
    store: Handle,
    name: str,
    spec: str,
    time: str | None,
    crs: str | None,
    expiry: str | None,
    retention: str | None,
    partitions: int,
    thin_after: str | None,
    keep_every: str | None,
    events: bool,
    /,
) -> Handle: ...
def describe(type: Handle, /) -> tuple[str, str]:
    """The spec and the CRS."""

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
def erase(type: Handle, ids: str, start: str | None, end: str | None, /) -> None:
    """Each id ends with a NUL."""

def remove(type: Handle, ids: str | None, /) -> None:
    """Each id ends with a NUL. None clears the type."""

def open_view(
    type: Handle,
    live: bool,
    all_events: bool,
    at: str | None,
    log_time: str | None,
    read_behind: str | None,
    just_before: bool = False,
    /,
) -> Handle: ...
def basis(view: Handle, /) -> _Basis: ...
def sync(view: Handle, /) -> None: ...
def options(kind: int, /) -> dict[str, tuple[str | None, str]]:
    """The placeholder of each option's value."""

def ask(
    stop: bytearray | None, asked: Handle, name: str | None, kind: int, settings: str, /
) -> _Answer:
    """Asks a store's type, or with no name a view. Gives a table or a count, and its geometry."""

def rows(table: Handle, /) -> int: ...
def export(table: Handle, /) -> object: ...
def subscribe(view: Handle, filter: str | None, /) -> Handle: ...
def read_events(subscription: Handle, wait_ms: int, /) -> bytes: ...
def follow(view: Handle, /) -> None: ...
def head(table: Handle, rows: int, /) -> tuple[int, list[str]]:
    """The number of columns; and their names, followed by the cells of the first rows."""

def alter(
    type: Handle,
    add: str | None,
    widen: str | None,
    expiry: str | None,
    retention: str | None,
    thin_after: str | None,
    keep_every: str | None,
    events: bool | None,
    /,
) -> None: ...
def create_layer(type: Handle, name: str, filter: str | None, columns: str, /) -> None:
    """Each column ends with a NUL."""

def ingest(
    stop: bytearray | None, store: Handle, name: str, paths: bytes, /, *options: object
) -> tuple[int, int, int, Handle]:
    """Each path ends with a NUL. Gives the rows read, written and skipped, and those rejected."""

def fence(
    stop: bytearray | None,
    store: Handle,
    deliver: _Deliver | None,
    type: str,
    fences: str | None,
    into: str | None,
    name: str | None,
    fresh: bool | None,
    /,
    *options: object,
) -> _Answer: ...
def movement(
    stop: bytearray | None,
    store: Handle,
    deliver: _Deliver | None,
    type: str,
    kind: int,
    settings: str,
    into: str | None,
    name: str | None,
    fresh: bool | None,
    lateness: str | None,
    /,
) -> _Answer: ...
def export_history(
    stop: bytearray | None, type: Handle, directory: bytes, start: str | None, end: str | None, /
) -> tuple[tuple[int, int, int, int, int, int, int], _Basis]: ...

_Status = tuple[
    str,
    str,
    tuple[int, int, int, int, int, int, int],
    int,
    int,
    tuple[int, bytes],
    list[tuple[bytes, bytes, int, bool]],
]

def start_pipelines(store: Handle, definitions: bytes, /) -> Handle:
    """Each is JSON, or a path after `@`, and ends with a NUL."""

def stop_pipelines(pipelines: Handle, /) -> None: ...
def await_pipelines(pipelines: Handle, wait_ms: int, /) -> bool: ...
def describe_pipelines(pipelines: Handle, /) -> list[_Status]: ...
def monitor(stop: bytearray | None, store: Handle, source: str, /) -> Handle: ...
def write_topic(
    stop: bytearray | None, store: Handle, stream: object, sink: str, key: str | None, /
) -> None: ...
