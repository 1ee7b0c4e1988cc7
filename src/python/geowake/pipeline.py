"""Pipelines, which run on the library's own threads."""

from __future__ import annotations

import json
import math
import os
import time
import warnings
import weakref
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from typing_extensions import Self

from . import _calls, _native, errors
from .basis import IncompleteWarning, time_of

if TYPE_CHECKING:
    from ._native import _Status

Definition = Mapping[str, Any] | Sequence[Mapping[str, Any]] | _calls.Path

# Between waits, it looks for Ctrl-C and passes on the pipelines' log.
_WAIT_SECONDS = 0.05


class Fault(NamedTuple):
    """Something that is wrong with a pipeline, though it may go on running."""

    name: str
    message: str
    since: datetime | None
    is_loss: bool


class PipelineStatus(NamedTuple):
    """Counts are of this run."""

    state: str
    read: int
    written: int
    filtered: int
    failed: int
    late: int
    checkpoints: int
    partitions: int
    started: datetime | None
    last_read: datetime | None
    error: errors.Error | None
    """Why it failed, or is retrying."""
    faults: tuple[Fault, ...]


def _status_of(native: _Status) -> tuple[str, PipelineStatus]:
    name, state, counts, started, last_read, (code, reason), faults = native
    return name, PipelineStatus(
        state,
        *counts,
        time_of(started or None),
        time_of(last_read or None),
        errors._of(code, name.encode() + b": " + reason) if code else None,
        tuple(
            Fault(part.decode(errors="replace"), text.decode(errors="replace"), time_of(ms), loss)
            for part, text, ms, loss in faults
        ),
    )


def _plain(value: object) -> object:
    if isinstance(value, timedelta):
        return _calls.duration("a definition", value)
    if isinstance(value, os.PathLike):
        return _calls.path("a definition", value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays.
        return value.tolist()
    raise TypeError(f"a definition cannot hold a {type(value).__name__}")


def json_of(definition: object) -> str:
    return json.dumps(definition, default=_plain)


def joined_definitions(definitions: Iterable[Definition]) -> bytes:
    """A path has `@` before it."""
    return _calls.joined_paths(
        "a definition",
        (
            f"@{os.path.expanduser(each)}" if isinstance(each, str | os.PathLike) else json_of(each)
            for each in definitions
        ),
    )


class Run:
    """Pipelines at work in the background. They stop when nothing refers to this any more."""

    def __init__(self, store: _native.Handle, pipelines: _native.Handle) -> None:
        # Empty once they have ended. Dropping the pipelines stops them, and saves their places.
        self._held = [(store, pipelines)]
        self._last: dict[str, PipelineStatus] = {}
        weakref.finalize(self, self._held.clear)  # Also when Python exits.

    def __repr__(self) -> str:
        states = ", ".join(f"{name}: {each.state}" for name, each in self.status().items())
        return f"<geowake.Run {states}>"

    def _look(self, seconds: float) -> dict[str, PipelineStatus]:
        for store, pipelines in self._held.copy():
            have_ended = _native.await_pipelines(pipelines, math.ceil(seconds * 1000))
            found = dict(map(_status_of, _native.describe_pipelines(pipelines)))
            _calls.log_notices(store)
            if not have_ended:
                return found
            self._last = found
            self._held.clear()
        return dict(self._last)

    def status(self) -> dict[str, PipelineStatus]:
        """Of each pipeline, by its name."""
        return self._look(0)

    def _await(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self._held:
            left = max(deadline - time.monotonic(), 0)
            self._look(min(left, _WAIT_SECONDS))
            if not left:
                break
        return not self._held

    def _halt(self) -> None:
        for _, pipelines in self._held.copy():
            _native.stop_pipelines(pipelines)
        self._await(math.inf)

    def _report(self) -> None:
        """Warns at the line that called the caller."""
        for name, each in self._last.items():
            for fault in each.faults:
                if fault.is_loss:
                    warnings.warn(f"{name}: {fault.message}", IncompleteWarning, stacklevel=3)
        for each in self._last.values():
            if each.state == "failed" and each.error:
                raise type(each.error)(*each.error.args)

    def wait(self, timeout: float | timedelta | None = None) -> bool:
        """False if a pipeline is still at work after `timeout` seconds. Ctrl-C leaves them at work.

        Once all have ended, it raises the error of the first that failed.
        """
        have_ended = self._await(_calls.seconds("timeout", timeout))
        if have_ended:
            self._report()
        return have_ended

    def stop(self) -> None:
        """Has each deliver what it has read and save its place, and then waits as `wait` does."""
        self._halt()
        self._report()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._halt()
        if kind is None:
            self._report()
