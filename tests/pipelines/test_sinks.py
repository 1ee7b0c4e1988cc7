"""What deletes, clears and fence events come to in a sink."""

import json

import pytest
from support.pipelines import piped, rows, run

SPEC = "*geom:Point"
ZONE = "POLYGON ((0 0, 2 0, 2 2, 0 2, 0 0))"
RENAMES = [
    {"map": {"$id": "name", "geom": "geom"}},
    {"script": {"python": "def transform(r, c): return {'$id': r['name'], 'geom': r['geom']}"}},
]


def mirror(geowake, *stages):
    """Runs to the end of `fleet`, from where the last call stopped. Gives the dead letters."""
    source = {"type": "fleet", "consumer_timeout": 1}
    sink = {"type": "copy", "spec": SPEC, "partitions": 2}
    return run(geowake, piped(*stages, source=source, sinks=sink, dead_letters={"file": "-"}))


@pytest.mark.parametrize("stage", RENAMES)
def test_a_removal_that_cannot_name_its_feature_is_reported(geowake, stage):
    geowake("create", "fleet", "--spec", f"name:String,{SPEC}", "--partitions", "1")
    geowake("put", "fleet", "1", "POINT (1 1)", "name=2")
    geowake("put", "fleet", "2", "POINT (2 2)", "name=1")
    assert mirror(geowake, stage).records == []
    geowake("delete", "fleet", "1")
    geowake("clear", "fleet")
    delete, clear = mirror(geowake, stage).records
    assert delete["key"] == "1" and "nothing was deleted" in delete["reason"]
    assert "copy keeps features of it: a stage gave them other ids" in clear["reason"]
    assert len(rows(geowake, "copy")) == 2


@pytest.mark.parametrize("store", ["geowake", "on_kafka"])
def test_a_mirror_loses_what_a_clear_removed_and_no_more(store, request):
    geowake = request.getfixturevalue(store)
    geowake("create", "fleet", "--spec", SPEC, "--partitions", "3")
    for name in "abcde":
        geowake("put", "fleet", name, "POINT (1 1)")
    mirror(geowake)
    geowake("put", "copy", "stranger", "POINT (3 3)")
    geowake("put", "fleet", "unread", "POINT (1 1)")
    geowake("clear", "fleet")
    geowake("put", "fleet", "a", "POINT (2 2)")
    result = mirror(geowake)
    assert rows(geowake, "copy") == ["a,POINT (2 2)", "stranger,POINT (3 3)"]
    assert result.records == [] and "other writers put there stay" in result.stderr


def fence(geowake, sink, fixes):
    mapping = {"$id": "bus", "$time": "t", "geom": {"from": "at", "as": "Geometry"}}
    stages = [{"map": mapping}, {"fence": {"fences": "zones"}}]
    return run(geowake, piped(*stages, sinks=sink), fixes)


def shuttle(bus, count):
    return [{"bus": bus, "t": 1600000000 + i, "at": [1 + i % 2 * 4, 1]} for i in range(count)]


def test_a_topic_has_the_events_of_one_feature_in_order(on_kafka, topics):
    on_kafka("create", "zones", "--spec", "*geom:Geometry")
    on_kafka("put", "zones", "z", ZONE)
    topic = topics.create("events", 4)
    fence(on_kafka, {"topic": topic}, shuttle("bus", 10))
    found = topics.read(topic)
    assert {key for _, key, _ in found} == {b"bus"}
    assert [json.loads(value)["event"] for *_, value in found] == ["enter", "exit"] * 5


def test_runs_with_other_authorizations_keep_their_own_events_in_one_type(geowake):
    geowake("create", "zones", "--spec", "*geom:Geometry")
    geowake("put", "zones", "z", ZONE)
    sink = {"type": "events", "spec": "event:String,time:Date,*geom:Point", "time": "time"}
    for auths in "navy", "army":
        geowake.env["GEOWAKE_AUTHS"] = auths
        fence(geowake, sink, shuttle("bus", 2))
    for auths, count in ("navy", 2), ("army", 2), ("army,navy", 4):
        assert len(rows(geowake, "events", "--auths", auths)) == count
