"""A CSV file of fixes, and what someone who designs a table for it would know of its columns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

SHARED = Path(__file__).resolve().parents[3] / "shared" / "data" / "feeds"
MOST_DECIMALS = 9
MOST_DICTIONARY_WORDS = 10_000
INTEGERS = {"TINYINT": 2**7, "SMALLINT": 2**15, "INTEGER": 2**31, "BIGINT": 2**63}


@dataclass(frozen=True)
class Column:
    """A peer keeps a decimal or a time as the narrowest integer that gives it back exactly."""

    name: str
    given: str  # Its SQL type in the file,
    stored: str  # and in a peer's table.
    is_nullable: bool
    has_few_words: bool = False
    scale: int = 1  # A real is multiplied by this, and a time's milliseconds are divided by it.

    @property
    def answered(self) -> str:
        return "BIGINT" if self.given == "TIMESTAMP" else self.given

    @property
    def value(self) -> str:
        """SQL for the real or the milliseconds that were given."""
        if self.scale == 1:
            return f'"{self.name}"'
        if self.given == "TIMESTAMP":
            return f'CAST("{self.name}" AS BIGINT) * {self.scale}'
        return f'CAST("{self.name}" AS DOUBLE) / {self.scale}'


def narrowest(values: Any) -> str:
    return next(name for name, limit in INTEGERS.items() if np.abs(values).max() < limit - 1)


def describe(name: str, cells: Any) -> Column:
    is_nullable = cells.null_count > 0
    if pa.types.is_string(cells.type):
        has_few_words = pc.count_distinct(cells).as_py() <= MOST_DICTIONARY_WORDS
        return Column(name, "VARCHAR", "VARCHAR", is_nullable, has_few_words)
    if pa.types.is_boolean(cells.type):
        return Column(name, "BOOLEAN", "BOOLEAN", is_nullable)
    values = cells.drop_null().to_numpy()
    if pa.types.is_integer(cells.type):
        return Column(name, "BIGINT", narrowest(values), is_nullable)
    if pa.types.is_timestamp(cells.type):
        values = values.astype("datetime64[ms]").astype(np.int64)
        scale = 1 if (values % 1000).any() else 1000
        return Column(name, "TIMESTAMP", narrowest(values // scale), is_nullable, scale=scale)
    for scale in (10**decimals for decimals in range(MOST_DECIMALS + 1)):
        scaled = np.round(values * scale)
        if (scaled / scale == values).all() and np.abs(scaled).max() < 2**53:
            return Column(name, "DOUBLE", narrowest(scaled), is_nullable, scale=scale)
    return Column(name, "DOUBLE", "DOUBLE", is_nullable)


class Feed:
    """Its columns include `vehicle`, `time`, `lon` and `lat`. No two rows share the first two."""

    def __init__(self, path: Path, number_filter: tuple[str, int], text_filter: tuple[str, str]):
        self.path = path
        self.number_filter = number_filter
        self.text_filter = text_filter
        options = pyarrow.csv.ConvertOptions(
            column_types={"vehicle": pa.string()}, strings_can_be_null=True, null_values=[""]
        )
        rows = pyarrow.csv.read_csv(path, convert_options=options)
        self.columns = {name: describe(name, rows[name]) for name in rows.column_names}
        self.rows = times_as_milliseconds(rows)


def times_as_milliseconds(rows: Any) -> Any:
    for place, field in enumerate(rows.schema):
        if pa.types.is_timestamp(field.type):
            times = rows[place].cast(pa.timestamp("ms", field.type.tz))
            rows = rows.set_column(place, field.name, times.cast(pa.int64()))
    return rows


@dataclass(frozen=True)
class RealFeed:
    file: str
    selection: str
    number_filter: tuple[str, int]
    text_filter: tuple[str, str]

    def convert(self, path: Path) -> Feed:
        """Keeps the rows that have a position, and the last of those with one id and time."""
        source = SHARED / self.file
        reading = (
            f"read_json('{source}', sample_size = -1)"
            if ".jsonl" in self.file
            else f"read_csv('{source}', sample_size = -1, normalize_names = true)"
        )
        with duckdb.connect() as db:
            db.execute(f"""
                SET TimeZone = 'UTC';
                CREATE TABLE given AS SELECT {self.selection} FROM {reading};
                COPY (FROM given WHERE lon IS NOT NULL
                      QUALIFY rowid = max(rowid) OVER (PARTITION BY vehicle, time)
                      ORDER BY rowid) TO '{path}'""")
        return Feed(path, self.number_filter, self.text_filter)


REAL_FEEDS = {
    "ships": RealFeed(
        "ais_noaa_nyharbor_2020-06-30.csv",
        "* RENAME (mmsi AS vehicle, basedatetime AS time)",
        ("sog", 5),
        ("transcieverclass", "A"),
    ),
    "buses": RealFeed(
        "bus_austin_2015-03-07.csv",
        "vehicle_id AS vehicle, timestamp::TIMESTAMP AS time, longitude AS lon, latitude AS lat,"
        " speed, route_id, trip_id, trip_headsign",
        ("speed", 15),
        ("trip_headsign", "NORTHBOUND"),
    ),
    "aircraft": RealFeed(
        "adsb_toulouse_2024-06-06.jsonl.gz",
        "icao24 AS vehicle, epoch_ms(floor(timestamp * 1000)::BIGINT) AS time, longitude AS lon,"
        " latitude AS lat, altitude, groundspeed, track, parity, frame",
        ("altitude", 10_000),
        ("parity", "even"),
    ),
    "buffalo": RealFeed(
        "buffalo_kruger_movebank.csv.gz",
        "individuallocalidentifier AS vehicle, timestamp AS time, locationlong AS lon,"
        " locationlat AS lat, eventid, _comments AS celsius, sensortype, taglocalidentifier,"
        " studyname, utmeasting, utmnorthing, utmzone, studylocaltimestamp",
        ("celsius", 30),
        ("taglocalidentifier", "#1764820"),
    ),
}
