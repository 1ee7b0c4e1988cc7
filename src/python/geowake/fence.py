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
    if has_fences and near is not None:
        raise InvalidError("give either `fences` or `near`")
    if not has_fences and near is None:
        if not options.get("silences"):
            raise InvalidError("give `fences`, `near` or `silences=True`")
        for rule in "radius", "hold", "margin", "dwell":
            if options.get(rule) is not None:
                raise InvalidError(
                    f"`{rule}` does not apply to silences: add `fences`, or set how long a "
                    "silence is with `max_gap`"
                )
    if near is not None and radius is not None:
        raise InvalidError("`near` takes no `radius`")
    columns = _calls.commas("columns", options.get("columns"))
    return (
        _calls.distance("radius", radius) if has_fences else _calls.distance("near", near),
        _calls.distance("margin", options.get("margin")),
        _calls.duration("hold", options.get("hold")),
        _calls.duration("dwell", options.get("dwell")),
        _calls.time("start", options.get("start")),
        _calls.time("end", options.get("end")),
        _calls.duration("backfill", options.get("backfill")),
        options.get("as_arrived"),
        options.get("fences_of_the_time"),
        "fid" if columns == "" else columns,
        _calls.duration("max_gap", options.get("max_gap")),
        options.get("silences"),
        _calls.commas("carry", options.get("carry")) or None,
    )
