"""A fence or movement run that goes on live, on a thread of its own."""

from __future__ import annotations

import json
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypedDict

from typing_extensions import Self

from . import _calls
from .errors import Error, InvalidError
from .question import (
    DistanceOptions,
    EncounterOptions,
    MovementOptions,
    StopOptions,
    TripOptions,
    log_sentences,
)

if TYPE_CHECKING:
    from ._native import Handle, _Answer, _Deliver

    Call = Callable[[bytearray | None, Handle, _Deliver | None], _Answer]


class FollowOptions(TypedDict, total=False):
    """Those of a run that follows."""

    name: str | None
    fresh: bool
    idle: float | timedelta | None


class LiveOptions(FollowOptions, total=False):
    lateness: _calls.Duration | None


class LiveTrips(TripOptions, LiveOptions): ...


class LiveStops(StopOptions, LiveOptions): ...


class LiveDistance(DistanceOptions, LiveOptions): ...


class LiveVisits(MovementOptions, LiveOptions): ...


class LiveEncounters(EncounterOptions, LiveOptions): ...


def take_follow_options(follow: bool, options: dict[str, Any]) -> dict[str, Any]:
    """Removes them from `options`."""
    taken = {name: options.pop(name, None) for name in FollowOptions.__annotations__}
    if not follow and (taken["name"] or taken["fresh"] or taken["idle"] is not None):
        raise InvalidError("`name`, `fresh` and `idle` are for a run with `follow`")
    return {**taken, "name": _calls.optional("name", taken["name"])}


class _Worker:
    """Hands over one lot of lines at a time. The run waits until they have been dealt with."""

    def __init__(self, store: Handle, call: Call) -> None:
        self.changed = threading.Condition()
        self.lines: deque[bytes] = deque()
        self.is_pending = False  # The reader has not come back since it got the last of them.
        self.is_open = self.is_caught_up = self.has_ended = self.is_refused = False
        self.failure: BaseException | None = None
        self.stop = bytearray(1)
        self.thread = threading.Thread(target=self._work, args=[store, call], daemon=True)

    def _work(self, store: Handle, call: Call) -> None:
        def deliver(lines: bytes, is_caught_up: bool) -> bool:
            _calls.log_notices(store)
            with self.changed:
                self.lines += lines.splitlines()
                self.is_open, self.is_caught_up = True, is_caught_up
                self.is_pending = bool(lines)
                self.changed.notify_all()
                self.changed.wait_for(lambda: self.stop[0] or not self.is_pending)
                self.is_refused = self.is_pending
                return not self.is_refused

        try:
            log_sentences(call(self.stop, store, deliver)[3])
        except BaseException as error:
            if not (self.is_refused and isinstance(error, Error)):
                self.failure = error
        finally:
            _calls.log_notices(store)
            with self.changed:
                self.has_ended = True
                self.changed.notify_all()

    def end(self, is_dealt_with: bool) -> None:
        with self.changed:
            if is_dealt_with and not self.lines:
                self.is_pending = False
            self.stop[0] = 1
            self.changed.notify_all()
        if self.thread.is_alive() and self.thread is not threading.current_thread():
            self.thread.join()

    def raise_failure(self) -> None:
        failure, self.failure = self.failure, None
        if failure:
            raise failure


class Following(Iterator[dict[str, Any]]):
    """A run's rows as GeoJSON Features; none if it has `into`. It stops when it is dropped.

    Its saved place passes a row only once the next is asked for, or the run is closed.
    """

    def __init__(self, store: Handle, call: Call, idle: float | timedelta | None) -> None:
        self._idle = _calls.seconds("idle", idle)
        self._worker = worker = _Worker(store, call)
        weakref.finalize(self, worker.end, False)  # Also when Python exits.
        worker.thread.start()
        with worker.changed:
            worker.changed.wait_for(lambda: worker.is_open or worker.has_ended)
        worker.raise_failure()

    def __next__(self) -> dict[str, Any]:
        worker = self._worker
        deadline = time.monotonic() + self._idle
        with worker.changed:
            while not (worker.stop[0] or worker.has_ended):
                if worker.lines:
                    row: dict[str, Any] = json.loads(worker.lines.popleft())
                    return row
                worker.is_pending = False
                worker.changed.notify_all()
                # The run reports after each of its short polls.
                worker.changed.wait()
                if not worker.lines and worker.is_caught_up and time.monotonic() >= deadline:
                    break
        worker.raise_failure()
        raise StopIteration

    def close(self) -> None:
        """Stops the run, and saves its place. Raises its failure, if reading has not."""
        self._worker.end(True)
        self._worker.raise_failure()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self._worker.end(False)
