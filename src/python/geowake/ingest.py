"""The options of loading files, and what came of it."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple, TypedDict

from . import _calls, _native
from .basis import Basis, IncompleteWarning
from .table import Table


class IngestOptions(TypedDict, total=False):
    """As those of the command. A column that is not named is looked for."""

    id: str | None
    fixed_id: str | int | None
    time: str | None
    time_of_day: str | None
    time_format: str | None
    time_zone: str | None
    century: str | int | None
    lon: str | None
    lat: str | None
    geometry: str | None
    forecasts: bool
    axis_order: str | None
    columns: str | None
    crs: str | int | None
    label: str | None
    type_crs: str | int | None
    expire: _calls.Duration | None
    retention: _calls.Duration | None
    partitions: int
    speed: float | None
    whole: bool
    encoding: str | None


class IngestReport(NamedTuple):
    rows: int
    written: int
    skipped: int
    """They have no position."""
    rejects: Table
    """The rows that cannot be used: `file`, `line`, `reason`, `detail` and `text`."""


_TEXTS = (
    "id fixed_id time time_of_day time_format time_zone century lon lat geometry crs label type_crs"
    " axis_order columns"
)


def ingest_arguments(options: IngestOptions) -> tuple[Any, ...]:
    """In the order of `_native.ingest`."""
    _calls.refuse_unknown(options, IngestOptions.__annotations__)
    return (
        *(_calls.text(name, options.get(name)) for name in _TEXTS.split()),
        _calls.duration("expire", options.get("expire")),
        _calls.duration("retention", options.get("retention")),
        _calls.integer("partitions", options.get("partitions") or 0),
        _calls.real("speed", options.get("speed") or 0),
        options.get("whole"),
        options.get("forecasts"),
        _calls.text(options.get("encoding")),
    )


def report_of(native: tuple[int, int, int, _native.Handle]) -> IngestReport:
    """Warns at the line that called the caller."""
    rows, written, skipped, handle = native
    rejects = Table(handle, None, Basis())
    if len(rejects):
        message = f"{len(rejects)} of {rows} rows were rejected: the report's `rejects` says why"
        warnings.warn(message, IncompleteWarning, stacklevel=3)
    return IngestReport(rows, written, skipped, rejects)
