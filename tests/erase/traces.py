"""People, of whom one has to be forgotten, and a search of files for what is left of her."""

import ctypes
import shutil
import sqlite3
import struct
import tempfile
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from support.server import wait_until

SECRET = "Qx7Zk2Vw9Jb4Ym8"
X, Y = 0.004321987654321012, 0.006789123456789011
PLACE = f"POINT ({X!r} {Y!r})"
ZSTD = ctypes.CDLL("libzstd.so.1")
ZSTD.ZSTD_createDStream.restype = ctypes.c_void_p
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def varint(data):
    number = int.from_bytes(data, "little")
    groups = [number >> shift & 0x7F for shift in range(0, number.bit_length(), 7)]
    return bytes(group | 0x80 for group in groups[:-1]) + bytes(groups[-1:])


TRACES = [
    SECRET.encode(),
    repr(X).encode(),
    *(struct.pack(order, X) for order in ("<d", ">d")),
    varint(struct.pack("<d", X)),
]


def create(machine, *options):
    spec = "name:String,dtg:Date,*geom:Point"
    machine("create", "people", "--spec", spec, "--time", "dtg", *options)


def at(minute):
    return f"2020-06-30T{8 + minute // 60:02}:{minute % 60:02}:00Z"


def put(machine, who, minute, name, *words):
    place = PLACE if name == SECRET else "POINT (0.005 0.005)"
    machine("put", "people", who, place, f"name={name}", f"dtg={at(minute)}", *words)


def load_crowd(machine, minutes, people=50):
    """With the secret among them, in each minute."""
    rows = ["id,name,dtg,lon,lat"]
    for minute in minutes:
        rows.append(f"eve,{SECRET},{at(minute)},{X!r},{Y!r}")
        rows += [f"p{i},n{minute},{at(minute)},{i / 7},{minute / 9}" for i in range(people)]
    machine("ingest", "people", "-", "--id", "id", stdin="\n".join(rows) + "\n")


def names(machine, *words, command="query"):
    return [f"{row['fid']}={row['name']}" for row in machine.rows(command, "people", *words)]


class ZstdBuffer(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("size", ctypes.c_size_t), ("used", ctypes.c_size_t))


def with_frames(data):
    """The bytes, and as much as can be decompressed of each zstd frame among them."""
    yield data
    start, room = -1, ctypes.create_string_buffer(1 << 20)
    while (start := data.find(ZSTD_MAGIC, start + 1)) >= 0:
        source = ZstdBuffer(data, len(data), start)
        plain = ZstdBuffer(ctypes.cast(room, ctypes.c_char_p), len(room))
        stream = ctypes.c_void_p(ZSTD.ZSTD_createDStream())
        ZSTD.ZSTD_decompressStream(stream, ctypes.byref(plain), ctypes.byref(source))
        ZSTD.ZSTD_freeDStream(stream)
        yield room[: plain.used]


def joined(rows):
    return b"".join(cell for row in rows for cell in row if isinstance(cell, bytes))


def blobs(path):
    """Each table's, joined, as pages and rows cut them up. A connection would change the files."""
    with tempfile.TemporaryDirectory() as folder, suppress(sqlite3.DatabaseError):
        for file in path.parent.glob(f"{path.name}*"):
            shutil.copy(file, folder)
        with closing(sqlite3.connect(Path(folder) / path.name)) as db:
            tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            return [joined(db.execute(f"SELECT * FROM {table}")) for (table,) in tables]
    return None  # A writer has torn the copy.


def holders(machine):
    """The folders, such as `fences`, of the files that hold a trace; `history` for SQLite's."""
    found = set()
    for path in machine.data.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            parts = [path.read_bytes()]
            if path.suffix == ".sqlite":
                parts += wait_until(partial(blobs, path))
            plains = (plain for part in parts for plain in with_frames(part))
            if any(trace in plain for plain in plains for trace in TRACES):
                folder = "jobs" if path.parent.parent.name == "jobs" else path.parent.name
                found.add("history" if ".sqlite" in path.name else folder)
    return found
