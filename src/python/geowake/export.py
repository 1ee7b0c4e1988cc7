"""What came of an export."""

from __future__ import annotations

from typing import NamedTuple

from .basis import Basis


class ExportReport(NamedTuple):
    rows: int
    """Those that were written from the history."""
    days_written: int
    days_unchanged: int
    days_removed: int
    days_kept: int
    """Their files hold versions that the history no longer has."""
    rows_erased: int
    """They were taken out of files that the history could not write anew."""
    files_converted: int
    """Such files that were given the type's present columns."""
    basis: Basis
