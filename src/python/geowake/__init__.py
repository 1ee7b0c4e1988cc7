"""Where everything is now, and where it was at any past moment, as data frames."""

from ._native import version as __version__
from .basis import Basis, IncompleteWarning
from .errors import (
    CorruptError,
    DeniedError,
    Error,
    ExistsError,
    GoneError,
    InvalidError,
    NotFoundError,
    UnavailableError,
    UncertainError,
)
from .events import Events
from .store import Store, Type
from .table import Table
from .view import View

__all__ = [
    "Basis",
    "CorruptError",
    "DeniedError",
    "Error",
    "Events",
    "ExistsError",
    "GoneError",
    "IncompleteWarning",
    "InvalidError",
    "NotFoundError",
    "Store",
    "Table",
    "Type",
    "UnavailableError",
    "UncertainError",
    "View",
    "__version__",
]
