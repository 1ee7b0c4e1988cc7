"""What an answer rests on."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


class IncompleteWarning(UserWarning):
    """An answer may lack something: it is partial, stale or for some partitions only."""


@dataclass(frozen=True)
class Basis:
    partial: bool = False
    """Records that bear on the answer are gone."""
    as_of: datetime | None = None
    """Unless None, the answer is stale: what was written after this time may be missing."""
    partitions: str | None = None
    """Unless None, the only partitions that were read."""
    _sentences: tuple[str, ...] = field(default=(), repr=False, compare=False)

    @property
    def whole(self) -> bool:
        return self == Basis()


def basis_of(native: tuple[bool, int | None, str | None, list[str]]) -> Basis:
    partial, as_of_ms, partitions, sentences = native
    as_of = None if as_of_ms is None else _EPOCH + timedelta(milliseconds=as_of_ms)
    return Basis(partial, as_of, partitions, tuple(sentences))


def warn(basis: Basis, stacklevel: int = 4) -> None:
    """By default, at the line that called the caller's caller."""
    for sentence in basis._sentences:
        warnings.warn(sentence, IncompleteWarning, stacklevel)
