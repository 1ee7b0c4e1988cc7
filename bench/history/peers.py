"""DuckDB, ClickHouse and Parquet. Each is loaded in several layouts, and the best counts."""

import io
from abc import ABC, abstractmethod
from enum import Enum
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet
from chdb.session import Session
from feeds import INTEGERS, Column, Feed
from ours import folder_bytes
from questions import BUCKET_MS, CELL_DEGREES, SPAN_MS, Job, Question

SAMPLE_ROWS = 250_000
ZSTD_LEVEL = 9
SMALL_FEED_ROWS = 200_000


class Layout(Enum):
    VEHICLE = "by vehicle"  # Compressed hard, with the best encoding for each column.
    TIME = "by time"
    PLACE = "by time and place"  # In small groups of rows.
    INTERVALS = "intervals"  # Each row also says when it was superseded.

    def suits(self, job: Job) -> bool:
        return (job in (Job.STATE, Job.BOX)) == (self == Layout.INTERVALS)


class Peer(ABC):
    """Making one tunes it, which is not on the clock."""

    name: str
    milliseconds_of: str
    quotient_of: str

    def __init__(self, feed: Feed, layout: Layout, folder: Path) -> None:
        self.feed = feed
        self.layout = layout
        self.folder = folder
        self.time_scale = feed.columns["time"].scale

    @abstractmethod
    def load(self) -> None:
        """From the CSV file to sorted, compressed files. It can be repeated after `unload`."""

    @abstractmethod
    def unload(self) -> None: ...

    @abstractmethod
    def settle(self) -> int:
        """Makes ready for queries, and gives the bytes on disk."""

    @abstractmethod
    def select(self, sql: str) -> Any: ...

    @abstractmethod
    def close(self) -> None: ...

    def stored(self, column: Column) -> str:
        value = f'"{column.name}"'
        if column.given == "TIMESTAMP":
            value = self.quotient_of.format(self.milliseconds_of.format(value), column.scale)
        elif column.given != column.stored:
            value = f"round({value} * {column.scale})" if column.given == "DOUBLE" else value
        else:
            return value
        return f'CAST({value} AS {column.stored}) AS "{column.name}"'

    def rows_from(self, reading: str) -> str:
        rows = f"SELECT {', '.join(map(self.stored, self.feed.columns.values()))} FROM {reading}"
        if self.layout != Layout.INTERVALS:
            return rows
        kind = self.feed.columns["time"].stored
        never = f"CAST({INTEGERS[kind] - 1} AS {kind})"
        successor = f"lead(time, 1, {never}) OVER (PARTITION BY vehicle ORDER BY time)"
        return f"SELECT *, {successor} AS until FROM ({rows})"

    @property
    def order(self) -> str:
        period = self.quotient_of.format("time", SPAN_MS // self.time_scale)
        return {
            Layout.VEHICLE: "vehicle, time",
            Layout.TIME: "time",
            Layout.PLACE: f"{period}, lon",
            Layout.INTERVALS: "until",
        }[self.layout]

    def literal(self, name: str, value: float) -> str:
        """Conditions are on the stored integers, so that the peer can skip by their bounds."""
        column = self.feed.columns[name]
        return f"{value!r}e0" if column.stored == "DOUBLE" else str(round(value * column.scale))

    def in_box(self, box: tuple[float, ...]) -> str:
        return " AND ".join(
            f"{name} BETWEEN {self.literal(name, low)} AND {self.literal(name, high)}"
            for name, low, high in (("lon", box[0], box[2]), ("lat", box[1], box[3]))
        )

    def ask(self, question: Question) -> Any:
        columns = self.feed.columns
        rows = f"SELECT {', '.join(column.value for column in columns.values())} FROM fixes"
        at = question.at_ms // self.time_scale
        state = f"{rows} WHERE time <= {at} AND until > {at}"
        match question.job:
            case Job.NUMBER_COUNT:
                name, least = self.feed.number_filter
                sql = f"SELECT count(*) FROM fixes WHERE {name} > {self.literal(name, least)}"
            case Job.TEXT_COUNT:
                sql = "SELECT count(*) FROM fixes WHERE {} = '{}'".format(*self.feed.text_filter)
            case Job.GROUPS:
                bucket = self.quotient_of.format("time", BUCKET_MS // self.time_scale)
                x, y = (
                    f"CAST(floor({columns[axis].value} / {CELL_DEGREES}) AS INTEGER)"
                    for axis in ("lon", "lat")
                )
                sql = f"""SELECT CAST(bucket AS BIGINT) * {BUCKET_MS}, x, y, count(*),
                          count(DISTINCT vehicle)
                          FROM (SELECT {bucket} AS bucket, {x} AS x, {y} AS y, vehicle FROM fixes)
                          GROUP BY bucket, x, y"""
            case Job.RECENT_BOX:
                span = f"time BETWEEN {at - SPAN_MS // self.time_scale} AND {at}"
                sql = f"{rows} WHERE {span} AND {self.in_box(question.box)} ORDER BY time"
            case Job.STATE:
                sql = state
            case Job.BOX:
                sql = f"{state} AND {self.in_box(question.box)}"
            case Job.TRACK:
                span = f"time BETWEEN {at} AND {question.track_end_ms // self.time_scale}"
                sql = f"{rows} WHERE vehicle = '{question.vehicle}' AND {span} ORDER BY time"
            case Job.EVERYTHING:
                sql = rows
        return self.select(sql)


class DuckDBEngine(Peer):
    milliseconds_of = "epoch_ms({})"
    quotient_of = "({} // {})"

    def __init__(self, feed: Feed, layout: Layout, folder: Path) -> None:
        super().__init__(feed, layout, folder)
        self.db = duckdb.connect(
            config={"temp_directory": f"{folder}.spill", "autoinstall_known_extensions": False}
        )
        self.path = folder / "fixes"
        kinds = {column.name: column.given for column in feed.columns.values()}
        reading = f"""read_csv('{feed.path}', header = true, auto_detect = false,
                               quote = '"', escape = '"', columns = {kinds})"""
        self.sorted_rows = f"FROM ({self.rows_from(reading)}) ORDER BY {self.order}"
        self.group_rows = 16_384 if layout == Layout.PLACE else 122_880

    def select(self, sql: str) -> Any:
        return self.db.sql(sql).to_arrow_table()

    def close(self) -> None:
        self.db.close()


class DuckDB(DuckDBEngine):
    name = "DuckDB"

    def load(self) -> None:
        block_bytes = 2**14 if len(self.feed.rows) < SMALL_FEED_ROWS else 2**18
        self.db.execute(f"""
            ATTACH '{self.path}' AS kept (STORAGE_VERSION 'latest', BLOCK_SIZE {block_bytes},
                                          ROW_GROUP_SIZE {self.group_rows});
            CREATE TABLE kept.fixes AS {self.sorted_rows};
            CHECKPOINT kept""")

    def unload(self) -> None:
        self.db.execute("DETACH kept")
        self.path.unlink()

    def settle(self) -> int:
        self.db.execute("USE kept")
        return folder_bytes(self.folder)


class Parquet(DuckDBEngine):
    """DuckDB queries it, and also writes it unless each column has an encoding of its own."""

    name = "Parquet"

    def __init__(self, feed: Feed, layout: Layout, folder: Path) -> None:
        super().__init__(feed, layout, folder)
        if layout == Layout.VEHICLE:
            sample = self.select(f"{self.sorted_rows} LIMIT {SAMPLE_ROWS}")
            self.encodings = {name: self.best_encoding(sample, name) for name in feed.columns}

    @staticmethod
    def write(rows: Any, file: Any, encodings: dict[str, str | None]) -> None:
        """None stands for a dictionary."""
        pyarrow.parquet.write_table(
            rows,
            file,
            compression="zstd",
            compression_level=ZSTD_LEVEL,
            use_dictionary=[name for name, encoding in encodings.items() if not encoding],
            column_encoding={name: encoding for name, encoding in encodings.items() if encoding},
            max_rows_per_page=SAMPLE_ROWS,
            store_schema=False,
        )

    def best_encoding(self, sample: Any, name: str) -> str | None:
        def size(encoding: str | None) -> int:
            file = io.BytesIO()
            self.write(sample.select([name]), file, {name: encoding})
            return file.tell()

        own = {
            "VARCHAR": ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"],
            "BOOLEAN": ["RLE"],
            "DOUBLE": ["BYTE_STREAM_SPLIT"],
        }.get(self.feed.columns[name].stored, ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"])
        return min([None, "PLAIN", *own], key=size)

    def load(self) -> None:
        if self.layout == Layout.VEHICLE:
            self.write(self.select(self.sorted_rows), self.path, self.encodings)
        else:
            self.db.execute(f"""
                COPY ({self.sorted_rows}) TO '{self.path}' (FORMAT parquet, COMPRESSION zstd,
                    COMPRESSION_LEVEL 1, ROW_GROUP_SIZE {self.group_rows})""")

    def unload(self) -> None:
        self.path.unlink()

    def settle(self) -> int:
        self.db.execute(f"""SET parquet_metadata_cache = true;
                            CREATE VIEW fixes AS FROM read_parquet('{self.path}')""")
        return folder_bytes(self.folder)


class ClickHouse(Peer):
    name = "ClickHouse"
    milliseconds_of = "toUnixTimestamp64Milli({})"
    quotient_of = "intDiv({}, {})"

    def __init__(self, feed: Feed, layout: Layout, folder: Path) -> None:
        super().__init__(feed, layout, folder)
        self.session = Session(str(folder))
        # The cache of conditions would remember where the last round found its rows.
        self.session.query(f"""SET use_query_condition_cache = 0, cast_keep_nullable = 1,
            prefer_column_name_to_alias = 1, output_format_arrow_compression_method = 'none',
            max_insert_threads = {pa.cpu_count()}, allow_suspicious_codecs = 1""")
        columns = feed.columns.values()
        kinds = ", ".join(f'"{each.name}" {self.kind(each, each.given)}' for each in columns)
        self.rows = self.rows_from(f"file('{feed.path}', CSVWithNames, $${kinds}$$)")
        self.codecs = self.best_codecs() if layout == Layout.VEHICLE else {}

    @staticmethod
    def kind(column: Column, name: str) -> str:
        name = "DateTime64(3, 'UTC')" if name == "TIMESTAMP" else name
        name = f"Nullable({name})" if column.is_nullable else name
        return f"LowCardinality({name})" if column.has_few_words else name

    def definition(self, column: Column, name: str, codec: str | None) -> str:
        packing = "" if codec is None else f"CODEC({codec} ZSTD({ZSTD_LEVEL}))"
        return f'"{name}" {self.kind(column, column.stored)} {packing}'

    def best_codecs(self) -> dict[str, str]:
        """Stores a sample of each column in every way, and sees which is the smallest."""
        for_integers = ["Delta,", "DoubleDelta,", "T64,", "T64('bit'),", "GCD, Delta,"]
        choices = {"VARCHAR": [], "BOOLEAN": [], "DOUBLE": ["Delta,", "Gorilla,", "FPC,", "ALP,"]}
        trials = [
            (column, codec)
            for column in self.feed.columns.values()
            for codec in ["", *choices.get(column.stored, for_integers)]
        ]
        columns = (self.definition(c, f"c{n}", codec) for n, (c, codec) in enumerate(trials))
        self.session.query(f"""CREATE TABLE trial ({", ".join(columns)}) ENGINE MergeTree
            ORDER BY () SETTINGS min_bytes_for_wide_part = 0""")
        self.session.query(f"""INSERT INTO trial
            SELECT {", ".join(f'"{column.name}"' for column, _ in trials)}
            FROM ({self.rows}) ORDER BY {self.order} LIMIT {SAMPLE_ROWS}""")
        sizes = self.select("""SELECT data_compressed_bytes FROM system.columns
            WHERE table = 'trial' ORDER BY position""")[0].to_pylist()
        self.session.query("DROP TABLE trial SYNC")
        largest_first = sorted(zip(sizes, trials, strict=True), key=lambda each: -each[0])
        return {column.name: codec for _, (column, codec) in largest_first}

    def load(self) -> None:
        parts = [
            self.definition(column, name, self.codecs.get(name))
            for name, column in self.feed.columns.items()
        ]
        if self.layout == Layout.INTERVALS:
            parts.append(self.definition(self.feed.columns["time"], "until", None))
            parts.append("INDEX began time TYPE minmax")
        settings = {
            Layout.VEHICLE: "min_bytes_for_wide_part = 0, min_compress_block_size = 1048576",
            Layout.PLACE: "index_granularity = 1024, min_compress_block_size = 4096",
        }.get(self.layout, "index_granularity = 8192")
        self.session.query(f"""CREATE TABLE fixes ({", ".join(parts)}) ENGINE MergeTree
                               ORDER BY ({self.order}) SETTINGS {settings}""")
        self.session.query(f"INSERT INTO fixes {self.rows}")

    def unload(self) -> None:
        self.session.query("DROP TABLE fixes SYNC")

    def settle(self) -> int:
        self.session.query("OPTIMIZE TABLE fixes FINAL")
        sizes = "SELECT sum(bytes_on_disk) FROM system.parts WHERE table = 'fixes' AND active"
        return int(self.select(sizes)[0][0].as_py())

    def select(self, sql: str) -> Any:
        return self.session.query(sql, "ArrowTable")

    def close(self) -> None:
        self.session.close()


PEERS = (DuckDB, ClickHouse, Parquet)
