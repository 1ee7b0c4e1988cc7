"""Fence runs and pipelines let go of what is erased, whether they are running or stopped."""

import json
from contextlib import contextmanager

import pytest
from erase.traces import SECRET, at, create, holders, put
from fence.harbour import BOX, brief, hear, running, stop
from support.pipelines import run
from support.running import Running

WINDOW = {
    "assigner": "tumbling",
    "size": "1h",
    "type": "event_time",
    "watermark_column": "dtg",
    "allowed_lateness": 1,
    "idle": "1h",
}


def begin(machine):
    create(machine)
    machine("create", "districts", "--spec", "*geom:Geometry")
    machine("put", "districts", "F", BOX)
    put(machine, "bob", 0, "bob")
    put(machine, "eve", 1, SECRET)


@contextmanager
def following(machine):
    words = ["fence", "people", "--fences", "districts", "--format", "geojsonl", "--follow"]
    with running(machine, *words) as process:
        assert any(line.startswith("Following") for line in process.stderr)
        yield process


def assert_leaves_from_nowhere(process):
    line = process.stdout.readline()
    assert (brief(line), json.loads(line)["geometry"]) == ("exit eve F deleted", None)


def test_a_running_fence_run(machine):
    begin(machine)
    with following(machine) as process:
        assert sorted(hear(process, 2)) == ["enter bob F started", "enter eve F started"]
        assert holders(machine) == {"history", "jobs"}
        machine("erase", "people", "eve")
        assert holders(machine) == set()
        assert_leaves_from_nowhere(process)
        assert stop(process) == []


def test_a_stopped_fence_run_and_the_draft_that_a_kill_has_left(local):
    begin(local)
    with following(local) as process:
        hear(process, 2)
        stop(process)
    (saved,) = (path for path in local.data.glob("*/jobs/*/*") if not path.suffix)
    saved.with_suffix(".1f").write_bytes(saved.read_bytes())
    local("erase", "people", "eve")
    assert holders(local) == set()
    with following(local) as process:
        assert_leaves_from_nowhere(process)
        local("delete", "people", "bob")
        assert hear(process) == ["exit bob F deleted"]
        assert stop(process) == []


def test_an_erased_fence_gives_way_to_its_earlier_version(local):
    begin(local)
    local("put", "districts", "F", "POLYGON ((5 5, 6 5, 6 6, 5 5))")
    edited = local.rows("track", "districts", "F")[-1]["time"]
    with following(local) as process:
        local("erase", "districts", "F", "--from", edited)
        assert sorted(hear(process, 2)) == ["enter bob F fence-edited", "enter eve F fence-edited"]


def pipeline(*stages):
    source, sinks = {"type": "people"}, [{"file": "-"}]
    return {"name": "job", "source": source, "stages": stages, "sinks": sinks, "checkpoint": "50ms"}


def outputs(machine, definition, is_running, count):
    """Erases once the job has saved both people. Gives what comes after that."""
    begin(machine)
    with Running(machine, definition) as job:
        job.wait_until(lambda: "jobs" in holders(machine))
        job.taken = len(job.lines())
        if not is_running:
            job.stop()
        machine("erase", "people", "eve")
        assert holders(machine) == set()
        put(machine, "bob", 2, "bobby")
        put(machine, "bob", 70, "bob")
        if is_running:
            return job.take(count)
    with Running(machine, definition) as job:
        return job.take(count)


@pytest.fixture(params=[True, False], ids=["running", "stopped"])
def is_running(request):
    return request.param


def test_a_fence_stage_that_knows_the_feature_by_another_id(local, is_running):
    renaming = {"map": {"$id": "dtg", "name": "name", "geom": "geom"}}
    definition = pipeline(renaming, {"fence": {"fences": "districts"}})
    event = outputs(local, definition, is_running, 1)[0]
    assert (event["event"], event["reason"], event["geom"]) == ("exit", "deleted", None)
    assert event["feature"].startswith(at(1)[:16])


def test_a_window_drops_the_groups_of_the_feature_alone(local, is_running):
    aggregates = {"fixes": "count", "metres": "distance", "place": "last(geom)"}
    window = {**WINDOW, "key": "name", "aggregates": aggregates}
    results = outputs(local, pipeline({"window": window}), is_running, 2)
    assert [(each["name"], each["fixes"]) for each in results] == [("bob", 1), ("bobby", 1)]
    assert all(each["place"] for each in results)


def test_a_window_that_is_shared_loses_the_values_that_it_kept(local, is_running):
    aggregates = {"fixes": "count", "names": "distinct(name)", "latest": "last(name)"}
    window = {**WINDOW, "aggregates": aggregates, "reduce": {"javascript": "(a, b) => b"}}
    (result,) = outputs(local, pipeline({"window": window}), is_running, 1)
    assert (result["fixes"], result["names"], result["latest"]) == (3, None, None)
    assert "name" not in result


def test_a_sink_hears_a_delete_and_a_slow_pipeline_skips_the_versions(local):
    begin(local)
    local("erase", "people", "eve")
    definition = pipeline() | {"source": {"type": "people", "consumer_timeout": "100ms"}}
    result = run(local, definition)
    heard = [(each["fid"], each.get("event")) for each in result.records]
    assert heard == [("bob", None), ("eve", "delete")]
    assert "removed" not in result.stderr
