"""Results, and the frames that can be written."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _native, preview
from .basis import Basis

if TYPE_CHECKING:
    import geopandas
    import pandas
    import pyarrow


class Table:
    """Rows in Arrow's layout. GeoPandas, Polars, DuckDB and PyArrow take it as it is."""

    def __init__(self, handle: _native.Handle, geometry: str | None, basis: Basis) -> None:
        self._handle = handle
        self._geometry = geometry
        self.basis = basis

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _native.export(self._handle)

    def __len__(self) -> int:
        return _native.rows(self._handle)

    def _title(self) -> str:
        rows = f"{len(self)} row{'' if len(self) == 1 else 's'}"
        return f"geowake.Table of {rows}{'' if self.basis.whole else ', incomplete'}"

    def __repr__(self) -> str:
        return preview.as_text(self._handle, self._title())

    def _repr_html_(self) -> str:
        return preview.as_html(self._handle, self._title())

    def to_arrow(self) -> pyarrow.Table:
        import pyarrow

        # `pyarrow.table` would import pandas, to see whether this is one of its frames.
        return pyarrow.RecordBatchReader.from_stream(self).read_all()

    def to_pandas(self) -> pandas.DataFrame:
        """Geometries stay WKB."""
        frame: pandas.DataFrame = self.to_arrow().to_pandas(**_pandas_options())
        return frame

    def to_geopandas(self) -> geopandas.GeoDataFrame:
        import geopandas

        table = self.to_arrow()
        active = self._geometry if self._geometry in table.column_names else None
        return geopandas.GeoDataFrame.from_arrow(table, active, to_pandas_kwargs=_pandas_options())


def _pandas_options() -> dict[str, Any]:
    """Nullable types, since a float would round a large integer."""
    import pandas
    import pyarrow

    nullable = {
        pyarrow.int32(): pandas.Int32Dtype(),
        pyarrow.int64(): pandas.Int64Dtype(),
        pyarrow.bool_(): pandas.BooleanDtype(),
    }
    return {"types_mapper": nullable.get, "maps_as_pydicts": "lossy", "integer_object_nulls": True}


def _has_plain_points(frame: Any) -> bool:
    """GeoPandas gives those as coordinates much faster than as WKB."""
    import shapely

    shapes = frame.select_dtypes("geometry").to_numpy()
    is_plain = (shapely.get_type_id(shapes) == 0) & (shapely.get_coordinate_dimension(shapes) == 2)
    return len(frame) > 0 and bool((is_plain & ~shapely.is_empty(shapes)).all())


def _with_index(frame: Any) -> Any:
    """The index becomes columns, unless it only numbers the rows or repeats a column."""
    levels = []
    for number, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(number)
        if name is None and values.dtype.kind not in "iu" and len(values) > 0:
            is_time = values.dtype.kind == "M" and "time" not in frame.columns
            name = "time" if is_time else f"index_{number}" if number else "index"
        if name is not None and name not in frame.columns:
            levels.append((name, values))
    frame = frame.reset_index(drop=True)
    for place, (name, values) in enumerate(levels):
        frame.insert(place, name, values)
    return frame


def _with_active_geometry(frame: Any) -> Any:
    """A merge or a concatenation can leave geometries in a plain DataFrame."""
    shapes = [name for name, dtype in frame.dtypes.items() if dtype.name == "geometry"]
    if not shapes or getattr(frame, "active_geometry_name", None) in shapes:
        return frame
    import geopandas

    return geopandas.GeoDataFrame(frame, geometry=shapes[0])


def stream_of(frame: Any) -> object:
    if hasattr(frame, "reset_index") and hasattr(frame, "columns"):
        frame = _with_active_geometry(_with_index(frame))
    if getattr(frame, "active_geometry_name", None) is not None:
        frame = frame.to_arrow(geometry_encoding="geoarrow" if _has_plain_points(frame) else "WKB")
    if not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(f"expected a data frame or an Arrow table, got {type(frame).__name__}")
    return frame.__arrow_c_stream__()
