import csv
import re
import shlex
import subprocess
import time
from contextlib import contextmanager

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient
from fence.harbour import BOX, IN, OUT, briefs, create, fix, hear, running, stop
from support.programs import SOURCE_DIR, Geowake

FENCE = ["fence", "buses", "--fences", "districts", "--format", "geojsonl"]


@contextmanager
def following(geowake, *words):
    with running(geowake, *FENCE, "--follow", *words) as process:
        assert any(line.startswith("Following") for line in process.stderr)
        yield process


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
    topic = re.search(r"topic: +(\S+)", geowake("describe", "buses").stdout)[1]
    admin = AdminClient({"bootstrap.servers": brokers})
    (deleted,) = admin.delete_records([TopicPartition(topic, 0, 2)]).values()
    deleted.result()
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
    fix(geowake, "a", 0, IN)
    fix(geowake, "b", 1, OUT)  # 1,670 m away.
    near = ["fence", "buses", "--format", "geojsonl", "--near"]
    assert briefs(geowake(*near, "1.6km")) == []
    assert briefs(geowake(*near, "1.7km")) == ["enter b a moved", "enter a b moved"]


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
        ("", 2, "either --fences TYPE or --near DIST"),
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
