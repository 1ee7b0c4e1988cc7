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
from .export import ExportReport
from .following import Following
from .ingest import IngestReport
from .pipeline import Fault, PipelineStatus, Run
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
    "ExportReport",
    "Fault",
    "Following",
    "GoneError",
    "IncompleteWarning",
    "IngestReport",
    "InvalidError",
    "NotFoundError",
    "PipelineStatus",
    "Run",
    "Store",
    "Table",
    "Type",
    "UnavailableError",
    "UncertainError",
    "View",
    "__version__",
]
