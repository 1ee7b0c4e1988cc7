"""The options of a fence run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypedDict

from . import _calls
from .errors import InvalidError
from .following import FollowOptions


class FenceOptions(TypedDict, total=False):
    """As those of the command."""

    near: str | float | None
    radius: str | float | None
    margin: str | float | None
    hold: _calls.Duration | None
    dwell: _calls.Duration | None
    start: _calls.Time | None
    end: _calls.Time | None
    backfill: _calls.Duration | None
    as_arrived: bool
    fences_of_the_time: bool
    columns: _calls.Names | None
    max_gap: _calls.Duration | None
    silences: bool
    carry: _calls.Names | None


class LiveFence(FenceOptions, FollowOptions): ...


def fence_arguments(has_fences: bool, options: Mapping[str, Any]) -> tuple[Any, ...]:
    """In the order of `_native.fence`."""
    _calls.refuse_unknown(options, FenceOptions.__annotations__)
    near, radius = options.get("near"), options.get("radius")
    silences_alone = options.get("silences") and not has_fences and near is None and radius is None
    if has_fences == (near is not None) and not silences_alone:
        raise InvalidError("give either `fences` or `near`")
    if near is not None and radius is not None:
        raise InvalidError("`near` takes no `radius`")
    columns = _calls.commas(options.get("columns"))
    return (
        _calls.distance(radius if has_fences else near),
        _calls.distance(options.get("margin")),
        _calls.duration(options.get("hold")),
        _calls.duration(options.get("dwell")),
        _calls.time(options.get("start")),
        _calls.time(options.get("end")),
        _calls.duration(options.get("backfill")),
        options.get("as_arrived"),
        options.get("fences_of_the_time"),
        "fid" if columns == "" else columns,
        _calls.duration(options.get("max_gap")),
        options.get("silences"),
        _calls.commas(options.get("carry")) or None,
    )
