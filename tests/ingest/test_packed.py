"""Archives, other encodings, and the formats that are only named."""

import bz2
import gzip
import io
import lzma
import shlex
import subprocess
import tarfile
import zipfile

import pyarrow as pa
import pytest
from support.pipelines import parse_lines, piped, run
from support.programs import PROGRAM_DIR

CSV = "id,lon,lat,note\na,1,2,Ærø\nb,3,4,€5\n"
LOADED = "fid,note\na,Ærø\nb,€5\n"
GPX = "<gpx><trk><trkseg><trkpt lat='2' lon='1'><desc>€5</desc></trkpt></trkseg></trk></gpx>"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return out.getvalue()


def tarred(data):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        member = tarfile.TarInfo("./in.csv")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


PACKERS = {
    "zst": zstd,
    "xz": lambda data: lzma.compress(data, preset=0),
    "bz2": bz2.compress,
    "zip": lambda data: zipped({"in.txt": data, "README.txt": "Read me"}),
    "tar.gz": lambda data: gzip.compress(tarred(data)),
    "gz.zip": lambda data: zipped({"in.csv.gz": gzip.compress(data)}),
}


@pytest.fixture
def load(geowake, tmp_path):
    def load(name, data, *options, status=0):
        (tmp_path / name).write_bytes(data)
        return geowake("ingest", "t", tmp_path / name, *options, status=status).stderr

    return load


def state(geowake, columns):
    return geowake("query", "t", "--format", "csv", "--sort", "fid", "--columns", columns).stdout


@pytest.mark.parametrize("kind", PACKERS)
def test_a_packed_file_loads_only_if_it_is_whole(geowake, load, kind):
    data = PACKERS[kind](CSV.encode())
    for cut in len(data) // 2, len(data) - 1:
        assert "Nothing was written" in load("in", data[:cut], status=1)
    load("in", data)
    assert state(geowake, "note") == LOADED


@pytest.mark.parametrize("kind", ["zst", "xz", "bz2"])
def test_packed_files_may_be_joined(load, kind):
    assert "Loaded 4 rows" in load("in", PACKERS[kind](CSV.encode()) * 2)


def test_damage_that_only_the_archive_shows(load):
    data = zipped({"in.csv": CSV}, zipfile.ZIP_STORED)
    assert "in/in.csv: the zip data is damaged" in load(
        "in", data.replace(b"3,4", b"3,5"), status=1
    )
    assert "ends too soon" in load("in", tarred(CSV.encode())[:1024], status=1)


def test_a_zip_loads_as_its_files_would(geowake, load):
    files = {
        "data/": "",
        "data/a.csv": CSV,
        "data/é.csv": "Title\n\nlat;lon;id\n6;5;c\n8;x;d\n",
        "data/notes.txt": "What this is",
        "__MACOSX/data/._a.csv": "\0",
    }
    told = load("all.zip", zipped(files), status=1)
    assert told.count("all.zip: data/notes.txt.") == 1 and "line 5 (data/é.csv: 'x'" in told
    assert state(geowake, "geom") == "fid,geom\na,POINT (1 2)\nb,POINT (3 4)\nc,POINT (5 6)\n"
    assert "holds no file of data" in load("none.zip", zipped({"README.md": "x"}), status=1)


def test_an_archive_can_be_played(geowake, load):
    files = {f"{n}.csv": f"id,time,lon,lat\na,2020-06-13T10:00:0{n}Z,{n},2\n" for n in (2, 1)}
    load("in", zipped(files), "--speed", "1e9")
    assert state(geowake, "geom") == "fid,geom\na,POINT (2 2)\n"


def test_a_kmz_names_its_placemarks(geowake, load):
    kml = "<kml><Placemark><Point><coordinates>1,2</coordinates></Point></Placemark></kml>"
    load("trip.kmz", zipped({"doc.kml": kml, "files/pin.png": "\0"}))
    assert state(geowake, "geom") == "fid,geom\ntrip-placemark-1,POINT (1 2)\n"


def test_a_pipe_and_a_pipeline_take_an_archive(geowake, tmp_path):
    data = zipped({"a.csv": CSV, "b.jsonl": '{"id":"c","lon":5,"lat":6}\n'})
    command = [PROGRAM_DIR / "geowake", "ingest", "t", "-"]
    subprocess.run(command, input=data, env=geowake.env, check=True, capture_output=True)
    assert state(geowake, "note") == LOADED + "c,\n"
    (tmp_path / "in.zip").write_bytes(data)
    found = parse_lines(run(geowake, piped(source={"file": ["in.zip", "in.zip"]})).stdout)
    assert [each["id"] for each in found] == list("abcabc")


def test_what_unpacks_without_end_is_refused(load):
    lines = zstd(b" " * 65535 + b"\n")
    message = "more than 64 MiB and 1000 times"
    # Parquet, as the bytes are only copied, and so quickly even under a sanitizer.
    assert message in load("in", zstd(zstd(b"PAR1\x15") + zstd(bytes(8 << 20)) * 99999), status=1)
    claims = zipped({"in.csv": lines}).replace(len(lines).to_bytes(4, "little"), b"\0\0\0\x70")
    assert message in load("in", claims, status=1)
    data = CSV.encode()
    for _ in range(5):
        data = gzip.compress(data)
    assert "packed more than 4 times" in load("in", data, status=1)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (CSV.encode("utf-16"), []),
        (("\ufeff" + CSV).encode("utf-16-be"), []),
        (gzip.compress(CSV.encode("cp1252")), ["--encoding", "windows-1252"]),
        (CSV.encode("utf-8-sig"), ["--encoding", "windows-1252"]),
    ],
    ids=["utf-16", "big-endian", "named", "marked"],
)
def test_text_in_a_stated_encoding(geowake, load, data, options):
    load("in", data, *options)
    assert state(geowake, "note") == LOADED


def test_an_encoding_is_declared_or_named_and_never_guessed(geowake, load):
    load("in", ("<?xml version='1.0' encoding='windows-1252'?>" + GPX).encode("cp1252"))
    assert state(geowake, "desc") == "fid,desc\nin-trk-1,€5\n"
    assert "--encoding" in load("in", CSV.encode("cp1252"), status=1)
    assert "no known encoding" in load("in", b"a", "--encoding", "ascii//IGNORE", status=1)
    assert "line 2: this is not ascii" in load("in", CSV.encode(), "--encoding", "ascii", status=1)
    assert "line 3: this is not UTF-16LE" in load("in", CSV.encode("utf-16")[:-1], status=1)


@pytest.mark.parametrize(
    ("name", "said"),
    [("in.xlsx", "spreadsheet"), ("in.gpkg", "GeoPackage"), ("in.shp.zip", "Shapefile")],
)
def test_another_format_is_named_with_a_command_that_works(geowake, tmp_path, name, said):
    (tmp_path / "in.csv").write_text(CSV, encoding="utf-8")
    axes = ["-oo", "X_POSSIBLE_NAMES=lon", "-oo", "Y_POSSIBLE_NAMES=lat", "-a_srs", "EPSG:4326"]
    making = ["ogr2ogr", name, "in.csv", "-oo", "AUTODETECT_TYPE=YES", "-lco", "ENCODING=UTF-8"]
    subprocess.run(making + axes, cwd=tmp_path, check=True, capture_output=True)
    told = geowake("ingest", "t", tmp_path / name, status=1).stderr
    assert said in told
    command = shlex.split(told[told.index("ogr2ogr") : told.index(", and load")])
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    geowake("ingest", "t", tmp_path / command[-2])
    assert state(geowake, "note") == LOADED
