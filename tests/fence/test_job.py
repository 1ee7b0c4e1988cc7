"""A fence run is a job, and the stage can do what the run can."""

import shutil

import pytest
from fence.harbour import BOX, IN, OUT, briefs, create, fix, hear, running, stop
from support.pipelines import parse_lines, run, save
from support.programs import SOURCE_DIR, Geowake
from support.server import Server, wait_until

FOLLOW = ["fence", "buses", "--fences", "districts", "--format", "geojsonl", "--follow"]


def job(*before, sink=None, **fence):
    return {
        "name": "visits",
        "source": {"type": "buses", "consumer_timeout": "100ms"},
        "stages": [*before, {"fence": {"fences": "districts", **fence}}],
        "sinks": [sink or {"file": "-", "format": "geojson"}],
    }


def await_line(process, text):
    assert any(text in line for line in process.stderr)


def test_the_past_as_it_arrived_has_late_fixes(geowake):
    create(geowake)
    fix(geowake, "a", 2, IN)
    fix(geowake, "a", 1, OUT)
    fix(geowake, "a", 0, IN)
    assert len(briefs(geowake(*FOLLOW[:-1]))) == 3
    command = geowake(*FOLLOW[:-1], "--as-arrived")
    assert "Left out 2 fixes" in command.stderr
    stage = run(geowake, job(as_arrived=True))
    assert parse_lines(command.stdout) == stage.records
    assert briefs(stage) == ["enter a F moved"]


def test_edits_fall_between_the_fixes_after_a_restart_and_behind_a_script(geowake):
    create(geowake)
    definition = job({"script": {"javascript": "r => r"}})
    fix(geowake, "a", 0, OUT)
    assert briefs(run(geowake, definition)) == []
    fix(geowake, "a", 1, IN)
    geowake("delete", "districts", "F")
    fix(geowake, "a", 2, OUT)
    geowake("put", "districts", "F", BOX)
    fix(geowake, "a", 3, IN)
    result = run(geowake, definition)
    assert briefs(result) == ["enter a F moved", "exit a F fence-removed", "enter a F moved"]
    assert {each["properties"]["time"][:13] for each in result.records} == {"2020-06-30T08"}


def test_a_fence_that_cannot_be_used_is_a_fault_until_it_is_mended(geowake):
    create(geowake)
    definition = job(sink={"file": "events.jsonl"}) | {"source": {"type": "buses"}}
    with Server(geowake, "--run", save(geowake, definition)) as server:

        def faults():
            return server.get("/pipelines/visits").json().get("faults", [])

        geowake("put", "districts", "F", BOX, "filter=speed > 20")
        (fault,) = wait_until(faults)
        assert fault["name"] == "districts/F"
        assert "fence F is not used: filter, column 1: " in fault["message"]
        geowake("alter", "buses", "--add", "speed:Double")
        wait_until(lambda: not faults())
        geowake("put", "districts", "P", IN)
        assert "a point needs a radius" in wait_until(faults)[0]["message"]
        geowake("delete", "districts", "P")
        wait_until(lambda: not faults())


def test_stages_with_different_authorizations_share_a_type(geowake):
    create(geowake)
    fix(geowake, "a", 0, IN)
    sink = {"type": "visits", "spec": "event:String,feature:String,*geom:Point"}
    for auths in ("navy", "", "army"):
        path = save(geowake, job(sink=sink) | {"name": f"visits {auths}"})
        geowake("run", path, "--auths", auths)
    counts = [geowake("query", "visits", "--count", "--auths", each) for each in ("", "army,navy")]
    assert [each.stdout for each in counts] == ["1\n", "3\n"]


def test_another_machine_stands_by_for_a_run_into_a_type_but_prints_its_own(brokers, tmp_path):
    first, second = (Geowake(tmp_path / name, brokers) for name in ("first", "second"))
    second.env["GEOWAKE_CATALOG"] = first.env["GEOWAKE_CATALOG"]
    create(first)
    fix(first, "a", 0, IN)

    def stored():
        return briefs(first("history", "visits", "--format", "geojsonl"))

    with running(first, *FOLLOW) as one, running(second, *FOLLOW) as other:
        assert hear(one) == hear(other) == ["enter a F started"]
    with running(first, *FOLLOW, "--into", "visits") as owner:
        await_line(owner, "Following")
        with running(second, *FOLLOW, "--into", "visits") as standby:
            await_line(standby, "standing by")
            stop(owner)
            fix(first, "a", 1, OUT)
            wait_until(lambda: len(stored()) > 1)
            stop(standby)
    assert stored() == ["enter a F started", "exit a F moved"]


def test_a_place_that_an_earlier_release_saved_is_taken_over(geowake):
    """Four buses were inside. Then a left, the fence was deleted, and b left."""
    shutil.copytree(SOURCE_DIR / "tests/fixtures/fence-run/data", geowake.data, dirs_exist_ok=True)
    geowake.env["GEOWAKE_CATALOG"] = "geowake-catalog"
    with running(geowake, *FOLLOW) as process:
        assert hear(process) == ["exit a F moved"]
        assert sorted(hear(process, 3)) == [f"exit {bus} F fence-removed" for bus in "bcd"]
        assert stop(process) == []
    assert all(path.suffix == ".lock" for path in (geowake.data / "fences").iterdir())
    with running(geowake, *FOLLOW) as process:
        await_line(process, "Going on")
        geowake("put", "districts", "F", BOX)
        assert sorted(hear(process, 2)) == ["enter c F fence-edited", "enter d F fence-edited"]


def test_a_job_gets_no_version_that_the_history_knows_to_be_erased(on_both_logs):
    geowake = on_both_logs
    create(geowake)
    for minute in range(3):
        fix(geowake, "a", minute, IN, f"kind={minute}")
    geowake("status", "buses")  # With Kafka, this machine has had no history so far.
    geowake("erase", "buses", "a", "--to", "2020-06-30T08:01:00Z")
    records = run(geowake, job(sink={"file": "-"}) | {"stages": []}).records
    assert [each["kind"] for each in records] == ["2"]


def test_a_run_says_that_another_process_dropped_its_fences(on_both_logs):
    create(on_both_logs)
    with running(on_both_logs, *FOLLOW) as process:
        await_line(process, "Following")
        on_both_logs("drop", "districts", "--yes")
        await_line(process, "the type districts has been dropped")
        assert process.wait() == 1


def copy_history(name, source, target):
    for path in source.glob(f"*-{name}-*.sqlite*"):
        shutil.copy(path, target)


def put_back(geowake, name, older):
    for path in (geowake.data / "embedded").glob(f"*-{name}-*.sqlite*"):
        path.unlink()
    copy_history(name, older, geowake.data / "embedded")


@pytest.mark.parametrize("stages", [[], job()["stages"]])
@pytest.mark.parametrize("more", [1, 4, 3000])
def test_an_older_file_is_refused_though_it_has_grown_again(geowake, tmp_path, stages, more):
    create(geowake, "--partitions", "1")
    definition = job(sink={"file": "-"}) | {"stages": stages}
    fix(geowake, "a", 0, IN)
    copy_history("buses", geowake.data / "embedded", tmp_path)
    fix(geowake, "a", 1, OUT)
    fix(geowake, "a", 2, IN)
    assert len(run(geowake, definition).records) == 3
    assert run(geowake, definition).records == []
    put_back(geowake, "buses", tmp_path)
    rows = "".join(f"{bus},2020-06-30T08:05:00Z,0,0\n" for bus in range(more))
    (tmp_path / "more.csv").write_text(f"id,dtg,lon,lat\n{rows}")
    geowake("ingest", "buses", tmp_path / "more.csv", "--id", "id")
    refusal = geowake("run", save(geowake, definition), status=1).stderr
    assert ("beyond the end of buses" if more == 1 else "buses no longer holds") in refusal


def test_fences_whose_older_file_is_put_back_are_read_again(geowake, tmp_path):
    create(geowake)
    copy_history("districts", geowake.data / "embedded", tmp_path)
    geowake("delete", "districts", "F")
    fix(geowake, "a", 0, IN)
    assert briefs(run(geowake, job())) == []
    put_back(geowake, "districts", tmp_path)
    geowake("put", "districts", "F", BOX.replace("0.01", "0.001"))
    geowake("put", "districts", "G", BOX)
    assert briefs(run(geowake, job())) == ["enter a G fence-edited"]
