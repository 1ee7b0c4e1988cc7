import json
import re

import pytest
from fence.harbour import BOX, IN, OUT, SIDE_BY_SIDE, briefs, create, fix, hear, running, stop
from support.programs import SOURCE_DIR, Geowake

EXAMPLE = SOURCE_DIR / "schemas" / "examples" / "fence.json"
UNTIL_IDLE = {"type": "buses", "consumer_timeout": "100ms"}


@pytest.fixture
def define(tmp_path):
    def write(fence=None, **parts):
        pipeline = {
            "name": "test",
            "source": UNTIL_IDLE,
            "stages": [{"fence": {"fences": "districts"} if fence is None else fence}],
            "sinks": [{"file": "-", "format": "geojson"}],
        }
        (tmp_path / "pipeline.json").write_text(json.dumps(pipeline | parts))
        return tmp_path / "pipeline.json"

    return write


def test_the_example_file_writes_labelled_events(geowake, define):
    create(geowake)
    fix(geowake, "a", 0, IN, "--label", "navy")
    fix(geowake, "a", 5, OUT, "--label", "navy")
    example = json.loads(EXAMPLE.read_text())
    geowake(
        "run", define(**example | {"source": example["source"] | UNTIL_IDLE}), "--auths", "navy"
    )
    query = ["query", "visits", "--format", "geojsonl"]
    assert sorted(briefs(geowake(*query, "--auths", "navy"))) == [
        "enter a F moved",
        "exit a F moved",
    ]
    assert briefs(geowake(*query)) == []


def test_a_feature_that_a_label_hides_exits_as_in_the_command(geowake, define):
    create(geowake)
    fix(geowake, "a", 0, IN)
    fix(geowake, "a", 5, IN, "--label", "navy")
    fix(geowake, "b", 5, IN, "--label", "navy")
    fix(geowake, "a", 9, IN, "--label", "", "--auths", "navy")
    result = geowake("run", define())
    assert briefs(result) == ["enter a F moved", "exit a F filtered", "enter a F moved"]
    command = geowake("fence", "buses", "--fences", "districts", "--format", "geojsonl")
    events = [list(map(json.loads, each.stdout.splitlines())) for each in (result, command)]
    assert events[0] == events[1]
    fix(geowake, "a", 7, IN, "--label", "navy")
    assert briefs(geowake("run", define())) == ["exit a F filtered"]


def test_plain_records_as_in_the_manual(geowake, define, tmp_path):
    create(geowake)
    geowake("put", "districts", "F", BOX, "filter=kind = 'ferry'")
    manual = (SOURCE_DIR / "docs" / "fences.md").read_text()
    pipeline = json.loads(re.search(r"```json\n(.*?)```", manual, re.S)[1])
    pipeline["stages"][1]["fence"]["late"] = {"file": "late.jsonl"}
    records = [
        {"mmsi": mmsi, "kind": kind, "seen": f"2020-06-30T08:0{minute}:00Z", "lon": x, "lat": y}
        for mmsi, kind, minute, x, y in [
            (1, "ferry", 5, 0.005, 0.005),
            (2, "tug", 5, 0.005, 0.005),
            (1, "ferry", 4, 0.02, 0.005),
            (3, "ferry", 5, None, None),
            (4, "ferry", 5, 0.005, 95),
        ]
    ]
    result = geowake("run", define(**pipeline), stdin="\n".join(map(json.dumps, records)), status=1)
    assert briefs(result) == ["enter 1 F moved", "exit 1 F expired"]
    assert "has no geometry" in result.stderr
    assert "2 failed, 1 late" in result.stderr
    assert json.loads((tmp_path / "late.jsonl").read_text())["at"]["coordinates"] == [0.02, 0.005]


def test_visits_outlast_a_restart(on_both_logs, define):
    geowake = on_both_logs
    create(geowake, "--partitions", 3)
    geowake("put", "districts", "G", BOX)
    for bus in "abc":
        fix(geowake, bus, 0, IN)
    assert len(briefs(geowake("run", define()))) == 6
    assert briefs(geowake("run", define())) == []
    geowake("delete", "districts", "G")
    fix(geowake, "a", 1, OUT)
    geowake("delete", "buses", "b")
    geowake("clear", "buses")
    assert sorted(briefs(geowake("run", define()))) == [
        "exit a F moved",
        "exit a G fence-removed",
        "exit b F deleted",
        "exit b G fence-removed",
        "exit c F cleared",
        "exit c G fence-removed",
    ]


def test_timers_and_edits_wait_for_no_fix(on_both_logs, define):
    geowake = on_both_logs
    create(geowake, "--partitions", 2)
    fix(geowake, "a", 0, IN)
    pipeline = define({"fences": "districts", "dwell": "200ms"}, source={"type": "buses"})
    with running(geowake, "run", pipeline) as process:
        assert hear(process, 2) == ["enter a F moved", "dwell a F"]
        geowake("put", "districts", "F", BOX.replace("0.01", "0.002"))
        assert hear(process) == ["exit a F fence-edited"]
        assert stop(process) == []


def test_proximity_takes_any_number_of_a_types_partitions(geowake, define):
    create(geowake, "--partitions", 8)
    geowake("ingest", "buses", "-", stdin=SIDE_BY_SIDE)
    pipeline = define({"near": "2km", "max_gap": "36500d", "carry": "dtg"})
    assert briefs(geowake("run", pipeline)) == ["enter b a moved", "enter a b moved"]
    fix(geowake, "a", 4, "POINT (-1 0)")
    result = geowake("run", pipeline)
    assert briefs(result) == ["exit b a moved", "exit a b moved"]
    assert re.findall(r'"dtg":"[^"]*T([^"]*)"', result.stdout) == ["08:03:00Z", "08:04:00Z"]


def test_plain_records_fall_silent(geowake, define):
    mapping = {"$id": "id", "$time": "seen", "battery": "battery", "at": {"x": "x", "y": "y"}}
    fence = {"silences": True, "attributes": "battery:Integer", "carry": "battery"}
    pipeline = define(source={"file": "-"}, stages=[{"map": mapping}, {"fence": fence}])
    record = {"id": "a", "seen": "2020-06-30T08:00:00Z", "battery": 3, "x": 1, "y": 2}
    event = json.loads(geowake("run", pipeline, stdin=json.dumps(record)).stdout)["properties"]
    assert (event["event"], event["fence"], event["battery"]) == ("silence", None, 3)


def test_proximity_takes_one_partition_of_a_topic(on_kafka, topics, define):
    geowake = on_kafka
    topic = topics.create("trams", 2)
    geowake("run", define(source={"file": "-"}, stages=[], sinks=[{"topic": topic}]), stdin="{}")
    pipeline = define({"near": "2km"}, source={"topic": topic, "consumer_timeout": "100ms"})
    assert "must have one partition" in geowake("run", pipeline, status=1).stderr


@pytest.mark.parametrize(
    ("fence", "message"),
    [
        ({}, "fence: give either fences"),
        ({"fences": "a", "near": "1m"}, "fence: give either fences"),
        ({"silences": True, "dwell": "5m"}, "fence: radius, hold, margin and dwell do not apply"),
        ({"near": "1m", "radius": "1m"}, "fence.near: "),
        ({"fences": "a", "hold": 5}, "fence.hold: "),
        ({"fences": "a", "max_gap": "0s"}, "fence.max_gap: "),
        ({"fences": "a", "margin": "wide"}, "fence.margin: "),
        ({"fences": "a", "attributes": "kind:Strong"}, "fence: "),
        ({"fences": "a", "dwel": "1s"}, "fence.dwel: "),
    ],
)
def test_a_check_names_the_field(geowake, define, fence, message):
    assert f"stages[0].{message}" in geowake("run", "--check", define(fence), status=1).stderr


def test_labelled_features_and_fences_raise_nothing(geowake, define):
    create(geowake)
    geowake("put", "districts", "S", BOX, "--label", "navy")
    fix(geowake, "a", 0, IN)
    fix(geowake, "b", 1, IN, "--label", "navy")
    fix(geowake, "a", 2, IN, "--label", "navy")
    assert briefs(geowake("run", define())) == ["enter a F moved", "exit a F filtered"]


def test_visits_on_a_topic_go_with_the_group_to_another_machine(brokers, define, tmp_path):
    first, second = (Geowake(tmp_path / name, brokers) for name in ("first", "second"))
    topic = second.env["GEOWAKE_CATALOG"] = first.env["GEOWAKE_CATALOG"]
    topic += "-positions"
    create(first)

    def events_after(geowake, **places):
        records = "\n".join(json.dumps({"bus": bus, "at": at}) for bus, at in places.items())
        keying = [{"map": {"$id": "bus", "at": "at"}}]
        sending = define(source={"file": "-"}, stages=keying, sinks=[{"topic": topic}])
        geowake("run", sending, stdin=records)
        source = {"topic": topic, "group": topic, "consumer_timeout": "100ms"}
        placing = {"map": {"at": {"from": "at", "as": "Geometry"}}}
        stages = [placing, {"fence": {"fences": "districts"}}]
        return briefs(geowake("run", define(source=source, stages=stages)))

    assert events_after(first, a=IN, b=IN) == ["enter a F moved", "enter b F moved"]
    assert events_after(second, a=OUT, b=IN) == ["exit a F moved"]
