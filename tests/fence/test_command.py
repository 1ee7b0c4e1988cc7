import csv
import re
import shlex
import subprocess
import time
from contextlib import contextmanager

import pytest
from fence.harbour import BOX, IN, OUT, SIDE_BY_SIDE, briefs, create, fix, hear, running, stop
from support.pipelines import parse_lines
from support.programs import SOURCE_DIR, Geowake
from support.topics import Topics, topic_of

FENCE = ["fence", "buses", "--fences", "districts", "--format", "geojsonl"]


@contextmanager
def following(geowake, *words):
    with running(geowake, *FENCE, "--follow", *words) as process:
        assert any(line.startswith("Following") for line in process.stderr)
        yield process


def rows_of(geowake, *words):
    return list(csv.DictReader(geowake(*words, "--format", "csv").stdout.splitlines()))


def test_the_example_in_the_manual(geowake):
    manual = (SOURCE_DIR / "docs" / "fences.md").read_text()
    script, output = re.search(r"```sh\n(.*?)```\n```\n(.*?)```", manual, re.S).groups()
    results = [geowake(*shlex.split(line)[1:]) for line in script.splitlines()]
    assert results[-1].stdout == output


def test_a_name_may_be_a_number(geowake):
    geowake("create", "districts", "--spec", "Name:Integer,*geom:Polygon")
    geowake("put", "districts", "F", BOX, "Name=12")
    geowake("create", "buses", "--spec", "*geom:Point")
    geowake("put", "buses", "a", IN)
    assert '"fence_name":"12"' in geowake(*FENCE).stdout


def test_a_type_with_no_fences_is_named(geowake):
    create(geowake)
    assert "has no fences" not in geowake(*FENCE).stderr
    geowake("clear", "districts")
    assert "districts has no fences" in geowake(*FENCE).stderr


def test_a_full_disk_is_an_error(geowake):
    create(geowake)
    fix(geowake, "a", 0, IN)
    with open("/dev/full", "w") as full:
        process = geowake.start(*FENCE, stdout=full, stderr=subprocess.PIPE)
        assert "No space left" in process.communicate()[1]
    assert process.returncode == 1


def test_a_feature_is_lost_when_retention_passes_a_stopped_run(brokers, tmp_path):
    geowake = Geowake(tmp_path / "data", brokers)
    create(geowake)
    fix(geowake, "a", 0, IN)
    with following(geowake) as process:
        assert hear(process) == ["enter a F started"]
        assert stop(process) == []
    fix(geowake, "a", 1, OUT)
    fix(geowake, "b", 2, IN)
    Topics(brokers).drop_before(topic_of(geowake, "buses"), 2)
    with following(geowake) as process:
        assert hear(process, 2) == ["exit a F lost", "enter b F moved"]
        assert stop(process) == []


def test_a_live_run_goes_on_where_it_stopped(on_both_logs):
    geowake = on_both_logs
    create(geowake, "--partitions", 2)
    fix(geowake, "a", 0, IN)
    with following(geowake) as process:
        fix(geowake, "b", 1, IN)
        assert hear(process, 2) == ["enter a F started", "enter b F moved"]
        assert "already going" in geowake(*FENCE, "--follow", status=1).stderr
        assert stop(process) == []
    geowake("delete", "buses", "a")
    with following(geowake) as process:
        geowake("delete", "districts", "F")
        assert hear(process, 2) == ["exit a F deleted", "exit b F fence-removed"]
        assert stop(process) == []


def test_a_type_gets_each_event_once_though_the_run_is_killed(on_both_logs):
    geowake = on_both_logs
    create(geowake, "--partitions", 2)

    def feed(turn):
        rows = [
            f"{bus},2020-06-30T08:{turn:02}:{second:02}Z,{0.02 if second % 2 else 0.005},0.005"
            for second in range(50)
            for bus in range(20)
        ]
        geowake("ingest", "buses", "-", stdin="\n".join(["id,dtg,lon,lat", *rows]))

    for turn in range(3):
        with following(geowake, "--into", "visits"):
            feed(turn)
    with following(geowake, "--into", "visits") as process:
        stop(process)
    written = csv.DictReader(geowake("history", "visits", "--format", "csv").stdout.splitlines())
    replayed = csv.DictReader(geowake(*FENCE[:4], "--format", "csv").stdout.splitlines())
    ids = sorted(row["fid"] for row in written)
    assert len(ids) == 3000
    assert ids == sorted(row["fid"] for row in replayed)


def test_the_past_is_judged_by_todays_fences_or_its_own(on_both_logs):
    geowake = on_both_logs
    create(geowake)
    geowake("put", "buses", "a", IN, "dtg=now")
    time.sleep(0.01)
    since = ["--from", int(time.time() * 1000)]
    geowake("put", "buses", "a", OUT, "dtg=now")
    geowake("put", "districts", "F", BOX.replace("0.01 0,", "0.09 0,"))
    assert briefs(geowake(*FENCE)) == ["enter a F moved"]
    assert briefs(geowake(*FENCE, *since)) == []
    assert briefs(geowake(*FENCE, *since, "--fences-of-the-time")) == [
        "exit a F moved",
        "enter a F fence-edited",
    ]


def test_features_come_near_each_other(geowake):
    create(geowake)
    geowake("ingest", "buses", "-", stdin=SIDE_BY_SIDE)
    near = ["fence", "buses", "--format", "geojsonl", "--near"]
    assert briefs(geowake(*near, "1.6km")) == []
    assert briefs(geowake(*near, "1.7km")) == [
        "enter b a moved",
        "enter a b moved",
        "exit b a silent",
        "exit a b silent",
    ]


def test_silences_need_no_fences(geowake):
    create(geowake)
    geowake("ingest", "buses", "-", stdin=SIDE_BY_SIDE)
    words = ["--silences", "--max-gap", "2m", "--columns", "feature,time,detected"]
    rows = rows_of(geowake, "fence", "buses", *words)
    assert [(row["feature"], row["time"][14:], row["detected"][14:]) for row in rows] == [
        ("a", "02:00Z", "04:00.001Z"),
        ("b", "03:00Z", "05:00.001Z"),
    ]


def test_an_alert_carries_the_speed_and_the_driver(geowake):
    create(geowake)
    geowake("alter", "buses", "--add", "speed:Double,direction:Integer")
    geowake("put", "districts", "F", BOX, "filter=speed > 50")
    for minute, speed in enumerate([40, 70, 45]):
        fix(geowake, "a", minute, IN, f"speed={speed}", "kind=Ann", "direction=90")
    carrying = [*FENCE, "--carry", "speed, kind,direction"]
    geowake(*carrying, "--into", "alerts")
    for result in (geowake(*carrying), geowake("history", "alerts", "--format", "geojsonl")):
        events = [each["properties"] for each in parse_lines(result.stdout)]
        names = ["event", "duration", "speed", "kind", "_direction"]
        assert [[each[name] for name in names] for each in events] == [
            ["enter", None, 70, "Ann", 90],
            ["exit", 60, 45, "Ann", 90],
        ]
    assert "did you mean speed?" in geowake(*FENCE, "--carry", "sped", status=1).stderr


def test_a_type_of_events_from_an_earlier_release_still_takes_them(geowake):
    create(geowake)
    spec = (
        "event:String,feature:String,fence:String,time:Date,reason:String,direction:String,"
        "exit_time:Date,detected:Date,fence_name:String,*geom:Point"
    )
    geowake("create", "visits", "--spec", spec, "--time", "time")
    fix(geowake, "a", 0, IN)
    assert "has no attribute duration" in geowake(*FENCE, "--into", "visits").stderr
    carrying = [*FENCE, "--into", "visits", "--carry", "kind"]
    assert "kind:String, which visits lacks" in geowake(*carrying, status=1).stderr
    geowake("alter", "visits", "--add", "kind:String,duration:Double")
    fix(geowake, "a", 1, OUT, "kind=tram")
    assert geowake(*carrying).stderr.splitlines() == [
        "visits already had 1 of the events, and --carry does not change those.",
        "Found 2 events, and wrote 1 to visits.",
    ]
    rows = rows_of(geowake, "history", "visits")
    assert [(row["event"], row["kind"], row["duration"]) for row in rows] == [
        ("enter", "", ""),
        ("exit", "tram", "60.0"),
    ]


def test_events_tell_nothing_to_a_reader_without_the_authorization(on_both_logs):
    geowake = on_both_logs
    create(geowake)
    geowake("put", "districts", "S", BOX, "--label", "navy")
    fix(geowake, "a", 0, IN)
    fix(geowake, "b", 1, IN, "--label", "navy")
    assert briefs(geowake(*FENCE)) == ["enter a F moved"]
    geowake(*FENCE, "--into", "visits", "--auths", "navy")
    query = ["query", "visits", "--format", "geojsonl"]
    assert len(briefs(geowake(*query, "--auths", "navy"))) == 4
    assert briefs(geowake(*query)) == briefs(geowake(*query, "--auths", "army")) == []


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "--fences TYPE, --near DIST or --silences"),
        ("--fences districts --near 1m", 2, "either --fences TYPE or --near DIST"),
        ("--silences --dwell 5m", 2, "do not apply to silences"),
        ("--silences --hold 5m", 2, "do not apply to silences"),
        ("--silences --margin 5m", 2, "do not apply to silences"),
        ("--silences --max-gap 0s", 2, "a duration above 0"),
        ("--near 0m", 2, "a distance above 0"),
        ("--fences districts --follow --to now", 2, "takes no --to"),
        ("--fences districts --fresh", 2, "for a run with --follow"),
        ("--fences districts --hold 5", 2, "--hold"),
        ("--fences district", 1, "district"),
        ("--fences districts --into districts", 1, "districts"),
    ],
)
def test_wrong_usage_is_named(geowake, words, status, message):
    if status == 1:
        create(geowake)
    assert message in geowake("fence", "buses", *words.split(), status=status).stderr
