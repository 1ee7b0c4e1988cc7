"""Late versions of a feature whose label has changed."""

import sys

import pyarrow
import pytest
from support.programs import BUILD_DIR, Geowake

sys.path.insert(0, str(BUILD_DIR / "python"))


def put(store, day, name, *options, status=0):
    fix = ["POINT (1 1)", f"name={name}", f"dtg=2020-01-0{day}"]
    return store("put", "ships", "sub", *fix, *options, status=status)


def history(store, auths=""):
    rows = store("history", "ships", "--columns", "name", "--auths", auths).stdout.split()[1:]
    return sorted({row.split(",")[1] for row in rows})


@pytest.fixture(params=["embedded", "kafka"])
def store(request, tmp_path):
    brokers = "" if request.param == "embedded" else request.getfixturevalue("brokers")
    store = Geowake(tmp_path / "data", brokers)
    store("create", "ships", "--spec", "name:String,dtg:Date,*geom:Point", "--time", "dtg")
    put(store, 1, "before")
    put(store, 2, "dived", "--label", "navy")
    put(store, 4, "deep", "--label", "navy")
    put(store, 6, "after", "--label", "", "--auths", "navy")
    return store


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_history_that_is_loaded_again_stays_hidden(store, is_deleted):
    export = store("history", "ships", "--auths", "navy", "--columns", "name,dtg,geom").stdout
    if is_deleted:
        store("delete", "ships", "sub")
    store("ingest", "ships", "-", "--auths", "navy", stdin=export)
    assert history(store) == ["after", "before"]
    assert store("query", "ships", "--at", "2020-01-05", "--count").stdout == "0\n"


def test_a_hidden_time_cannot_be_written(store):
    for day, options in [(2, []), (3, []), (4, ["--label", ""])]:
        said = put(store, day, "forged", *options, status=1).stderr
        assert "do not satisfy" in said and "navy" not in said
    put(store, 1, "corrected")
    assert history(store, "navy") == ["after", "before", "corrected", "deep", "dived"]


def test_a_late_version_asks_for_the_label_of_its_time_and_the_current_one(store):
    put(store, 7, "ashore", "--label", "army|air")
    put(store, 3, "late", "--auths", "navy,army")
    readers = ["", "navy", "army", "navy,air"]
    assert [auths for auths in readers if "late" in history(store, auths)] == ["navy,air"]


def test_python_refuses_the_whole_frame(store):
    import geowake

    brokers, catalog = (store.env[f"GEOWAKE_{name}"] for name in ("BROKERS", "CATALOG"))
    frame = {"fid": ["sub"] * 2, "name": ["new"] * 2, "dtg": ["2020-01-08", "2020-01-03"]}
    with (
        geowake.Store(store.data, brokers=brokers, catalog=catalog) as opened,
        pytest.raises(geowake.DeniedError, match="'sub'"),
    ):
        opened["ships"].write(pyarrow.table({**frame, "lon": [1.0] * 2, "lat": [1.0] * 2}))
    assert "new" not in history(store, "navy")
