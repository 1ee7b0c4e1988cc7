"""Stores and their types."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from typing_extensions import Self, Unpack, overload

from . import _calls, _native
from ._calls import Duration, Ids, T, Time
from .basis import Basis, basis_of, warn
from .errors import InvalidError
from .events import Events
from .export import ExportReport
from .fence import FenceOptions, LiveFence, fence_arguments
from .following import (
    Following,
    LiveDistance,
    LiveEncounters,
    LiveStops,
    LiveTrips,
    LiveVisits,
    take_follow_options,
)
from .ingest import IngestOptions, IngestReport, ingest_arguments, report_of
from .pipeline import Definition, PipelineStatus, Run, joined_definitions, json_of
from .question import (
    DistanceOptions,
    EncounterOptions,
    HistoryOptions,
    Kind,
    MomentOptions,
    MovementOptions,
    StopOptions,
    TrackOptions,
    TripOptions,
    documented,
    result_of,
    settings_of,
)
from .table import Table, stream_of
from .view import View

if TYPE_CHECKING:
    from .following import Call


class Roles(TypedDict, total=False):
    """A column that is not named is looked for."""

    id: str | None
    time: str | None
    geometry: str | None
    lon: str | None
    lat: str | None
    crs: str | int | None


class Store:
    """A catalog of types, on Kafka or the embedded log. Threads may share it.

    An argument left out comes from the environment, as on the command line.
    """

    def __init__(
        self,
        data: str | PathLike[str] | None = None,
        *,
        brokers: str | Iterable[str] | None = None,
        kafka_config: str | PathLike[str] | None = None,
        catalog: str | None = None,
        authorizations: str | Iterable[str] | None = None,
        timeout: Duration | None = None,
        replication_factor: int | None = None,
    ) -> None:
        settings = (
            _calls.commas("brokers", brokers),
            None if kafka_config is None else _calls.path("kafka_config", kafka_config),
            _calls.optional("catalog", catalog),
            None if data is None else _calls.path("data", data),
            _calls.commas("authorizations", authorizations),
        )
        self._handle: _native.Handle | None = _calls.interruptible(
            lambda _: _native.open_store(
                *settings,
                _calls.duration("timeout", timeout),
                _calls.integer("replication_factor", replication_factor or 0),
            )
        )

    def _call(
        self,
        call: Callable[[bytearray | None, _native.Handle], T],
        run: Callable[[Callable[[bytearray | None], T]], T] = _calls.interruptible,
    ) -> T:
        store = _calls.is_open(self._handle, "store")
        try:
            return run(lambda stop: call(stop, store))
        finally:
            _calls.log_notices(store)

    def types(self) -> list[str]:
        return self._call(lambda _, store: _native.type_names(store))

    def __iter__(self) -> Iterator[str]:
        return iter(self.types())

    def __contains__(self, name: str) -> bool:
        return name in self.types()

    def __getitem__(self, name: str) -> Type:
        name = _calls.type_name("name", name)
        self._call(lambda stop, store: _native.open_type(stop, store, name), _calls.in_place)
        return Type(self, name)

    def create(
        self,
        name: str,
        spec: _calls.Spec,
        *,
        time: str | None = None,
        crs: str | int | None = None,
        expire: Duration | None = None,
        retention: Duration | None = None,
        partitions: int = 1,
        thin_after: Duration | None = None,
        keep_every: Duration | None = None,
        events: bool = False,
    ) -> Type:
        name = _calls.type_name("name", name)
        rest = (
            _calls.spec("spec", spec) or "",
            _calls.optional("time", time),
            _calls.text("crs", crs),
            _calls.duration("expire", expire),
            _calls.duration("retention", retention),
            _calls.integer("partitions", partitions),
            _calls.duration("thin_after", thin_after),
            _calls.duration("keep_every", keep_every),
            events,
        )
        self._call(lambda _, store: _native.create_type(store, name, *rest))
        return Type(self, name)

    def write(
        self,
        name: str,
        frame: Any,
        *,
        id: str | None = None,
        time: str | None = None,
        geometry: str | None = None,
        lon: str | None = None,
        lat: str | None = None,
        crs: str | int | None = None,
        label: str | None = None,
    ) -> Type:
        """Writes every row, or none if one is bad. Makes the type, or adds to it, if need be.

        Each feature keeps its visibility label, unless `label` names another; "" removes it.
        """
        name = _calls.type_name("name", name)
        stream = stream_of(frame)
        roles = map(
            _calls.text,
            ("id", "time", "geometry", "lon", "lat", "crs", "label"),
            (id, time, geometry or _active_geometry(frame, lon), lon, lat, crs, label),
        )
        self._call(lambda stop, store: _native.write(stop, store, stream, name, *roles))
        return Type(self, name)

    def ingest(
        self, name: str, *files: _calls.Path, **options: Unpack[IngestOptions]
    ) -> IngestReport:
        """Loads CSV, JSON, GeoJSON, Parquet, GPX, KML or TCX, packed or not.

        Makes the type if need be. The options are those of the command. Rows that cannot be used
        are in the report.
        """
        if not files:
            raise InvalidError("expected a file")
        name = _calls.type_name("name", name)
        rest = (_calls.joined_paths("files", files), *ingest_arguments(options))
        return report_of(self._call(lambda stop, store: _native.ingest(stop, store, name, *rest)))

    def start(self, *definitions: Definition) -> Run:
        """Checks pipelines, each a dict or a file's path, and starts them in the background."""
        if not definitions:
            raise InvalidError("expected a pipeline")
        store = _calls.is_open(self._handle, "store")
        # It waits for nothing, and on a thread that Ctrl-C left behind no one could stop them.
        return Run(store, _native.start_pipelines(store, joined_definitions(definitions)))

    def run(self, *definitions: Definition) -> dict[str, PipelineStatus]:
        """Runs pipelines until their sources end. On Ctrl-C they deliver what they have read."""
        run = self.start(*definitions)
        try:
            run._await(math.inf)
        finally:
            run._halt()
        run._report()
        return run.status()

    def monitor(
        self,
        topic: str,
        *,
        duration: Duration | None = None,
        partition: int | None = None,
        earliest: bool = False,
        limit: int | None = None,
    ) -> Table:
        """The records that reach a Kafka topic in `duration`, which is 10 s by default."""
        # A definition would take a bare number for milliseconds.
        if duration is not None and str(duration).strip().isdigit():
            raise InvalidError(f"duration: expected a unit, as in '{duration}s'")
        source = json_of(
            {
                "monitor": topic,
                "duration": duration,
                "partition": partition,
                "initial_position": "earliest" if earliest else "latest",
                "limit": limit,
            }
        )
        sample = self._call(lambda stop, store: _native.monitor(stop, store, source))
        return Table(sample, None, Basis())

    def write_topic(
        self,
        topic: str,
        frame: Any,
        *,
        key: str | None = None,
        format: Literal["json", "geojson"] = "json",
        partitions: int | None = None,
        retention: Duration | None = None,
    ) -> None:
        """Writes each row to a Kafka topic, which is made if need be. `key` names a column."""
        stream, key = stream_of(frame), _calls.optional("key", key)
        sink = json_of(
            {"topic": topic, "format": format, "partitions": partitions, "retention": retention}
        )
        self._call(lambda stop, store: _native.write_topic(stop, store, stream, sink, key))

    def close(self) -> None:
        """Its views, events and runs keep the store open until they are closed too."""
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _active_geometry(frame: Any, lon: str | None) -> str | None:
    return None if lon else getattr(frame, "active_geometry_name", None)


class Type(_calls.Named):
    """The features of one name in a store."""

    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self.name = name

    def __repr__(self) -> str:
        return f"<geowake.Type {self.name}>"

    def _call(self, call: Callable[[_native.Handle], T]) -> T:
        return self._store._call(
            lambda stop, store: call(_native.open_type(stop, store, self.name))
        )

    @property
    def spec(self) -> str:
        return self._call(_native.describe)[0]

    @property
    def crs(self) -> str:
        return self._call(_native.describe)[1]

    def write(self, frame: Any, *, label: str | None = None, **roles: Unpack[Roles]) -> None:
        self._store.write(self.name, frame, label=label, **roles)

    def delete(self, *ids: str | int) -> None:
        joined = _calls.joined_ids(ids)
        self._call(lambda type: _native.remove(type, joined))

    def erase(self, *ids: str | int, start: Time | None = None, end: Time | None = None) -> None:
        """Removes their versions, or those from `start` to `end`, from every history, for good."""
        joined, span = (
            _calls.joined_ids(ids),
            (_calls.time("start", start), _calls.time("end", end)),
        )
        self._call(lambda type: _native.erase(type, joined, *span))

    def clear(self) -> None:
        """Removes every feature. The past stays."""
        self._call(lambda type: _native.remove(type, None))

    def drop(self) -> None:
        """Removes the type and all its records, for good."""
        self._call(_native.drop)

    def alter(
        self,
        *,
        add: _calls.Spec | None = None,
        widen: _calls.Spec | None = None,
        expire: Duration | None = None,
        retention: Duration | None = None,
        thin_after: Duration | None = None,
        keep_every: Duration | None = None,
        events: bool | None = None,
    ) -> None:
        """Changes what is named; "never" removes a limit. It removes old records without asking."""
        change = (
            _calls.spec("add", add) or None,
            _calls.spec("widen", widen) or None,
            _calls.duration("expire", expire),
            _calls.duration("retention", retention),
            _calls.duration("thin_after", thin_after),
            _calls.duration("keep_every", keep_every),
            None if events is None else bool(events),
        )
        if all(each is None for each in change):
            raise InvalidError("expected something to alter")
        self._call(lambda type: _native.alter(type, *change))

    def layer(
        self, name: str, filter: str | None = None, *, columns: _calls.Names | None = None
    ) -> Type:
        """Makes a read-only type of the features that match, now and in the past."""
        name, filter = _calls.type_name("name", name), _calls.optional("filter", filter)
        names = (_calls.commas("columns", columns) or "").replace(",", " ").split()
        if columns is not None and not names:
            raise InvalidError("columns: expected the names of attributes")
        joined = "".join(f"{each}\0" for each in names)
        self._call(lambda type: _native.create_layer(type, name, filter, joined))
        return Type(self._store, name)

    @overload
    def fence(
        self,
        fences: str | Type | None = None,
        *,
        follow: Literal[True],
        into: str | Type | None = None,
        **options: Unpack[LiveFence],
    ) -> Following: ...
    @overload
    def fence(
        self,
        fences: str | Type | None = None,
        *,
        follow: Literal[False] = False,
        into: str | Type,
        **options: Unpack[FenceOptions],
    ) -> Type: ...
    @overload
    def fence(
        self,
        fences: str | Type | None = None,
        *,
        follow: Literal[False] = False,
        into: None = None,
        **options: Unpack[FenceOptions],
    ) -> Table: ...
    def fence(
        self,
        fences: str | Type | None = None,
        *,
        follow: bool = False,
        into: str | Type | None = None,
        **options: Any,
    ) -> Any:
        """When its features entered, left or crossed `fences`, or came `near` each other.

        The options are those of the command. With `into`, that type gets the events, each once.
        """
        live = take_follow_options(follow, options)
        types = (
            self.name,
            _calls.optional_type("fences", fences),
            _calls.optional_type("into", into),
            live["name"],
            live["fresh"],
        )
        rest = fence_arguments(fences is not None, options)

        def call(stop: bytearray | None, store: _native.Handle, deliver: Any) -> Any:
            return _native.fence(stop, store, deliver, *types, *rest)

        return self._follow(call, live["idle"]) if follow else self._run(call, into)

    def _follow(self, call: Call, idle: float | timedelta | None) -> Following:
        return Following(_calls.is_open(self._store._handle, "store"), call, idle)

    def _run(self, call: Call, into: str | Type | None, stacklevel: int = 5) -> Any:
        answer = self._store._call(lambda stop, store: call(stop, store, None))
        table = result_of(answer, stacklevel)
        return table if into is None else Type(self._store, str(into))

    def export(
        self, directory: _calls.Path, *, start: Time | None = None, end: Time | None = None
    ) -> ExportReport:
        """Brings a folder of GeoParquet up to date with the history, for whole days in UTC."""
        rest = (
            os.fsencode(_calls.path("directory", directory)),
            _calls.time("start", start),
            _calls.time("end", end),
        )
        counts, native_basis = self._store._call(
            lambda stop, store: _native.export_history(
                stop, _native.open_type(stop, store, self.name), *rest
            )
        )
        basis = basis_of(native_basis)
        warn(basis, stacklevel=3)
        return ExportReport(*counts, basis)

    def live(self, *, all_events: bool = False) -> View:
        """A view that follows the log. Of a type of events it holds the newest, or else all."""
        now = (None, None, None)
        return View(self._call(lambda type: _native.open_view(type, True, all_events, *now)))

    def replay(
        self,
        at: Time | None = None,
        *,
        log_time: Time | None = None,
        read_behind: Duration | None = None,
    ) -> View:
        """A view that stands still."""
        moment = (
            _calls.time("at", at),
            _calls.time("log_time", log_time),
            _calls.duration("read_behind", read_behind),
        )
        return View(self._call(lambda type: _native.open_view(type, False, False, *moment)))

    def _ask(self, kind: Kind, stacklevel: int = 5, /, **options: Any) -> Any:
        settings = settings_of(kind, options)
        answer = self._store._call(
            lambda stop, store: _native.ask(stop, store, self.name, kind, settings), _calls.in_place
        )
        return result_of(answer, stacklevel)

    @overload
    def query(
        self, filter: str | None = None, *, count: Literal[True], **options: Unpack[MomentOptions]
    ) -> int: ...
    @overload
    def query(
        self,
        filter: str | None = None,
        *,
        count: Literal[False] = False,
        **options: Unpack[MomentOptions],
    ) -> Table: ...
    @documented(Kind.QUERY)
    def query(self, filter: str | None = None, **options: Any) -> Any:
        """The features that match, now or at a past time; or their groups."""
        return self._ask(Kind.QUERY, filter=filter, **options)

    def count(self, filter: str | None = None, **options: Unpack[MomentOptions]) -> int:
        """How many features `query` would give."""
        return int(self._ask(Kind.QUERY, filter=filter, count=True, **options))

    @overload
    def history(
        self, filter: str | None = None, *, count: Literal[True], **options: Unpack[HistoryOptions]
    ) -> int: ...
    @overload
    def history(
        self,
        filter: str | None = None,
        *,
        count: Literal[False] = False,
        **options: Unpack[HistoryOptions],
    ) -> Table: ...
    @documented(Kind.HISTORY)
    def history(self, filter: str | None = None, **options: Any) -> Any:
        """Every version in the span, both ends included, in order of time; or their groups."""
        return self._ask(Kind.HISTORY, filter=filter, **options)

    @overload
    def track(self, id: Ids, *, count: Literal[True], **options: Unpack[TrackOptions]) -> int: ...
    @overload
    def track(
        self,
        id: Ids | None = None,
        *,
        count: Literal[False] = False,
        **options: Unpack[TrackOptions],
    ) -> Table: ...
    @documented(Kind.TRACK)
    def track(self, id: Ids | None = None, **options: Any) -> Any:
        """The versions of one feature or several; with `line`, one row for each that joins them."""
        return self._ask(Kind.TRACK, id=id, **options)

    def _move(
        self, kind: Kind, /, follow: bool = False, into: str | Type | None = None, **options: Any
    ) -> Any:
        live = take_follow_options(follow, options)
        lateness = _calls.duration("lateness", options.pop("lateness", None))
        settings = settings_of(kind, options)
        rest = (settings, _calls.optional_type("into", into), live["name"], live["fresh"], lateness)

        def call(stop: bytearray | None, store: _native.Handle, deliver: Any) -> Any:
            return _native.movement(stop, store, deliver, self.name, kind, *rest)

        if follow:
            return self._follow(call, live["idle"])
        if into is None and lateness is None:
            return self._ask(kind, 6, **options)
        return self._run(call, into, 6)

    @overload
    def trips(
        self,
        filter: str | None = None,
        *,
        follow: Literal[True],
        into: str | Type | None = None,
        **options: Unpack[LiveTrips],
    ) -> Following: ...
    @overload
    def trips(
        self,
        filter: str | None = None,
        *,
        follow: Literal[False] = False,
        into: str | Type,
        **options: Unpack[TripOptions],
    ) -> Type: ...
    @overload
    def trips(
        self,
        filter: str | None = None,
        *,
        follow: Literal[False] = False,
        into: None = None,
        **options: Unpack[TripOptions],
    ) -> Table: ...
    @documented(Kind.TRIPS)
    def trips(self, filter: str | None = None, **options: Any) -> Any:
        """Each feature's journeys from one stop or silence to the next."""
        return self._move(Kind.TRIPS, filter=filter, **options)

    @overload
    def stops(
        self,
        filter: str | None = None,
        *,
        follow: Literal[True],
        into: str | Type | None = None,
        **options: Unpack[LiveStops],
    ) -> Following: ...
    @overload
    def stops(
        self,
        filter: str | None = None,
        *,
        follow: Literal[False] = False,
        into: str | Type,
        **options: Unpack[StopOptions],
    ) -> Type: ...
    @overload
    def stops(
        self,
        filter: str | None = None,
        *,
        follow: Literal[False] = False,
        into: None = None,
        **options: Unpack[StopOptions],
    ) -> Table: ...
    @documented(Kind.STOPS)
    def stops(self, filter: str | None = None, **options: Any) -> Any:
        """Where and when features stayed in one place."""
        return self._move(Kind.STOPS, filter=filter, **options)

    @overload
    def distance(
        self,
        filter: str | None = None,
        *,
        follow: Literal[True],
        into: str | Type | None = None,
        **options: Unpack[LiveDistance],
    ) -> Following: ...
    @overload
    def distance(
        self,
        filter: str | None = None,
        *,
        follow: Literal[False] = False,
        into: str | Type,
        **options: Unpack[DistanceOptions],
    ) -> Type: ...
    @overload
    def distance(
        self,
        filter: str | None = None,
        *,
        follow: Literal[False] = False,
        into: None = None,
        **options: Unpack[DistanceOptions],
    ) -> Table: ...
    @documented(Kind.DISTANCE)
    def distance(self, filter: str | None = None, **options: Any) -> Any:
        """How far and how long each feature moved, in all or in buckets of time."""
        return self._move(Kind.DISTANCE, filter=filter, **options)

    @overload
    def visits(
        self,
        filter: str | None = None,
        *,
        zones: str | Type,
        follow: Literal[True],
        into: str | Type | None = None,
        **options: Unpack[LiveVisits],
    ) -> Following: ...
    @overload
    def visits(
        self,
        filter: str | None = None,
        *,
        zones: str | Type,
        follow: Literal[False] = False,
        into: str | Type,
        **options: Unpack[MovementOptions],
    ) -> Type: ...
    @overload
    def visits(
        self,
        filter: str | None = None,
        *,
        zones: str | Type,
        follow: Literal[False] = False,
        into: None = None,
        **options: Unpack[MovementOptions],
    ) -> Table: ...
    @documented(Kind.VISITS)
    def visits(self, filter: str | None = None, *, zones: str | Type, **options: Any) -> Any:
        """The times that features spent in the zones of another type."""
        return self._move(Kind.VISITS, filter=filter, zones=zones, **options)

    @overload
    def encounters(
        self,
        filter: str | None = None,
        *,
        within: str | float,
        follow: Literal[True],
        into: str | Type | None = None,
        **options: Unpack[LiveEncounters],
    ) -> Following: ...
    @overload
    def encounters(
        self,
        filter: str | None = None,
        *,
        within: str | float,
        follow: Literal[False] = False,
        into: str | Type,
        **options: Unpack[EncounterOptions],
    ) -> Type: ...
    @overload
    def encounters(
        self,
        filter: str | None = None,
        *,
        within: str | float,
        follow: Literal[False] = False,
        into: None = None,
        **options: Unpack[EncounterOptions],
    ) -> Table: ...
    @documented(Kind.ENCOUNTERS)
    def encounters(self, filter: str | None = None, *, within: str | float, **options: Any) -> Any:
        """The times that two features spent near each other, with their closest approach."""
        return self._move(Kind.ENCOUNTERS, filter=filter, within=within, **options)

    def events(
        self,
        filter: str | None = None,
        *,
        since: Time | None = None,
        idle: float | timedelta | None = None,
    ) -> Events:
        """Every change from now on, or from `since`. Stops after `idle` seconds without one."""
        filter, seconds = _calls.optional("filter", filter), _calls.seconds("idle", idle)
        is_past = since is not None
        # The view stands just before `since`, so that what happened at that moment is heard too.
        start = (not is_past, False, _calls.time("since", since), None, None, True)
        view = self._call(lambda type: _native.open_view(type, *start))
        warn(basis_of(_native.basis(view)), stacklevel=3)
        return Events(view, filter, is_past, seconds)
