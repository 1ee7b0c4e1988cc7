"""What an answer rests on."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._native import _Basis

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


class IncompleteWarning(UserWarning):
    """An answer may lack something, as its `Basis` says; or a load or pipeline lost records."""


@dataclass(frozen=True)
class Basis:
    partial: bool = False
    """Records that bear on the answer are gone."""
    as_of: datetime | None = None
    """Unless None, the answer is stale: what was written after this time may be missing."""
    partitions: str | None = None
    """Unless None, the only partitions that were read."""
    thinned_before: datetime | None = None
    """Unless None, only some of the versions from before this time are kept."""
    events_from: datetime | None = None
    """Unless None, a live view has evicted the events from before this time."""
    _sentences: tuple[str, ...] = field(default=(), repr=False, compare=False)

    @property
    def whole(self) -> bool:
        return self == _WHOLE


_WHOLE = Basis()


def time_of(ms: int | None) -> datetime | None:
    return None if ms is None else _EPOCH + timedelta(milliseconds=ms)


def basis_of(native: _Basis) -> Basis:
    if native is None:
        return _WHOLE
    partial, as_of, partitions, thinned_before, events_from, sentences = native
    return Basis(
        partial,
        time_of(as_of),
        partitions,
        time_of(thinned_before),
        time_of(events_from),
        tuple(sentences),
    )


def warn(basis: Basis, stacklevel: int) -> None:
    for sentence in basis._sentences:
        warnings.warn(sentence, IncompleteWarning, stacklevel)
