"""Asks a type or a view. The options are those of the library's table, and so of the commands."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from functools import cache
from typing import Any, TypedDict

from . import _calls, _native
from .basis import basis_of, warn
from .errors import InvalidError
from .table import Table


class Kind(IntEnum):
    QUERY = 0
    HISTORY = 1
    TRACK = 2
    TRIPS = 3
    STOPS = 4
    DISTANCE = 5
    VISITS = 6
    ENCOUNTERS = 7


class Options(TypedDict, total=False):
    """Those that every question takes. A feature must meet every condition."""

    bbox: Sequence[float] | None
    crs: str | int | None
    limit: int | None
    columns: _calls.Names | None


class Selection(Options, total=False):
    id: _calls.Ids | None
    sort: _calls.Names | None
    group_by: _calls.Names | None
    aggregate: _calls.Names | None
    every: _calls.Duration | None
    time_zone: object
    grid: float | None


class Span(TypedDict, total=False):
    start: _calls.Time | None
    end: _calls.Time | None
    log_time: _calls.Time | None


class QueryOptions(Selection, total=False):
    near: Sequence[float] | None
    within: str | float | None
    zones: str | None


class LegOptions(TypedDict, total=False):
    max_gap: _calls.Duration | None
    keep_spikes: bool


class MomentOptions(QueryOptions, LegOptions, total=False):
    interpolate: bool
    at: _calls.Time | None
    log_time: _calls.Time | None
    read_behind: _calls.Duration | None


class HistoryOptions(Selection, Span, total=False):
    zones: str | None


class TrackOptions(Options, Span, LegOptions, total=False):
    filter: str | None
    line: bool
    simplify: str | float | None


class MovementOptions(LegOptions, total=False):
    start: _calls.Time | None
    end: _calls.Time | None
    time_zone: object
    id: _calls.Ids | None
    sort: _calls.Names | None
    limit: int | None
    columns: _calls.Names | None
    crs: str | int | None


class StopOptions(MovementOptions, total=False):
    stop_radius: str | float | None
    stop_duration: _calls.Duration | None


class TripOptions(StopOptions, total=False):
    simplify: str | float | None


class DistanceOptions(StopOptions, total=False):
    every: _calls.Duration | None


class EncounterOptions(StopOptions, total=False):
    with_: str | None
    moving: bool


def _numbers(what: str, values: Any) -> str:
    try:
        if not isinstance(values, str | bytes):
            return ",".join(map(repr, map(float, values)))
    except (TypeError, ValueError):
        pass
    raise _calls.wrong(what, "a list of numbers", values)


_Spelling = Callable[[str, Any], str | None]


# By the placeholder of the option's value. Any other is `text`.
_SPELLINGS: dict[str | None, _Spelling] = {
    None: lambda _, flag: "true" if flag else "false",
    "FILTER": _calls.string,
    "TYPE": _calls.type_name,
    "TIME": _calls.time,
    "DURATION": _calls.duration,
    "DISTANCE": _calls.distance,
    "W,S,E,N": _numbers,
    "X,Y": _numbers,
    "A,B": _calls.commas,
    "A,-B": _calls.commas,
    "LIST": _calls.commas,
}


def _keyword(name: str) -> str:
    """`from` and `with` are words of Python's own."""
    return {"from": "start", "to": "end", "with": "with_"}.get(name, name.replace("-", "_"))


@cache
def _options(kind: Kind) -> dict[str, tuple[str, _Spelling]]:
    """By keyword: the option's name, and how its value is spelt."""
    return {
        _keyword(name): (name, _SPELLINGS.get(placeholder, _calls.text))
        for name, (placeholder, _) in _native.options(kind).items()
    }


def documented(kind: Kind) -> Callable[[_calls.T], _calls.T]:
    """Adds the options to a method's help."""

    def add_help(method: _calls.T) -> _calls.T:
        lines = [f"{_keyword(name)}: {text}" for name, (_, text) in _native.options(kind).items()]
        method.__doc__ = "\n".join([method.__doc__ or "", "", *lines])
        return method

    return add_help


def settings_of(kind: Kind, options: Mapping[str, Any]) -> str:
    """Names and values in turn, each with a NUL after it."""
    known = _options(kind)
    settings = []
    for keyword, value in options.items():
        if keyword not in known:
            raise TypeError(f"unexpected keyword argument {keyword!r}")
        if value is None:
            continue
        name, spell = known[keyword]
        texts = _calls.each_id(value) if name == "id" else [str(spell(keyword, value))]
        if spell is _calls.commas and texts == [""]:
            if name != "columns":
                continue
            texts = ["fid"]
        if not texts and (kind != Kind.TRACK or options.get("line")):
            texts = [""]  # No feature has that id.
        for text in texts:
            if "\0" in text:
                raise InvalidError(f"{keyword} cannot hold a NUL")
            settings.append(f"{name}\0{text}\0")
    return "".join(settings)


def log_sentences(sentences: Sequence[str]) -> None:
    """The library puts options in backticks, some with a value."""

    def spell(option: re.Match[str]) -> str:
        return _keyword(option[1]) + (f'="{option[2]}"' if option[2] else "")

    for sentence in sentences:
        _calls.log(re.sub("`([^=`]*)=?(.*?)`", spell, sentence))


def result_of(answer: _native._Answer, stacklevel: int = 5) -> Any:
    """A table, or with `count` a number. By default it warns at the caller's caller's caller."""
    result, geometry, native_basis, left_out = answer
    log_sentences(left_out)
    basis = basis_of(native_basis)
    warn(basis, stacklevel)
    if result is None or isinstance(result, int):
        return result
    return Table(result, geometry or None, basis)
