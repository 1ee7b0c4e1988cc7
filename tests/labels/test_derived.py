"""What pipelines and fence runs make carries the labels of all that it was made from."""

import json
import re
import subprocess
import time
from contextlib import contextmanager

import pytest
from labels.clients import following, open_store
from support.features import bearer
from support.pipelines import parse_lines, save
from support.server import Server, wait_until

ZONE = "POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0))"
CARS = "owner:String,Fuel:Double,*geom:Point"
OUT = {"file": "-"}
DRAINED = {"consumer_timeout": "200ms"}
WINDOW = {"assigner": "tumbling", "size": "1h", "type": "processing_time"}


def run(geowake, auths, source, sinks, *stages, records=(), status=0, **fields):
    definition = {"name": "p", "source": source, "stages": stages, "sinks": sinks, **fields}
    lines = "".join(f"{json.dumps(each)}\n" for each in records)
    return geowake("run", save(geowake, definition), "--auths", auths, stdin=lines, status=status)


def seen(geowake, name, auths="", command="query"):
    text = geowake(command, name, "--auths", auths, "--format", "geojsonl").stdout
    return {each["id"]: each["properties"] for each in parse_lines(text)}


def make_cars(geowake):
    geowake("create", "cars", "--spec", CARS)
    geowake("put", "cars", "c1", "POINT (1 1)", "owner=SECRET", "--label", "navy")
    geowake("put", "cars", "c2", "POINT (2 2)", "owner=Bea")


def make_zones(geowake):
    geowake("create", "zones", "--spec", "*geom:Polygon")
    geowake("put", "zones", "lair", ZONE, "--label", "navy")


def fuel(*cars):
    return [{"ingestionId": f"{car}$Fuel", "value": 7} for car in cars]


def test_a_merged_subject_keeps_its_label(geowake):
    make_cars(geowake)
    run(geowake, "navy", OUT, {"subjects": "cars"}, records=fuel("c1", "c2", "c1"))
    assert list(seen(geowake, "cars", command="history")) == ["c2"]
    assert seen(geowake, "cars") == {"c2": {"owner": "Bea", "Fuel": 7}}
    assert seen(geowake, "cars", "navy")["c1"] == {"owner": "SECRET", "Fuel": 7}


@pytest.mark.parametrize(
    ("sink", "records"),
    [
        ({"subjects": "cars", "auto_create": True}, fuel("c2", "c1", "c3")),
        ({"type": "cars"}, [{"id": car, "Fuel": 7} for car in ["c2", "c1", "c3"]]),
    ],
)
def test_a_record_for_a_hidden_feature_is_a_bad_record(geowake, sink, records):
    make_cars(geowake)
    result = run(geowake, "army", OUT, sink, records=records, dead_letters=OUT)
    (letter,) = parse_lines(result.stdout)
    assert (letter["offset"], json.loads(letter["payload"])) == (2, records[1])
    assert "2 written" in result.stderr and "1 failed" in result.stderr
    assert not re.search("SECRET|navy", result.stdout + result.stderr)
    cars = seen(geowake, "cars", "navy")
    assert {car: cars[car]["Fuel"] for car in cars} == {"c1": None, "c2": 7, "c3": 7}
    assert cars["c1"]["owner"] == "SECRET"


@contextmanager
def merging(geowake):
    """Gives a function that has a running sink merge a measurement, which it never flushes."""
    sinks = [{"subjects": "cars"}, OUT]
    definition = {"name": "p", "source": OUT, "sinks": sinks, "checkpoint": "1h"}
    path = save(geowake, definition | {"dead_letters": {"file": "unknown-subjects"}})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with geowake.start("run", path, "--auths", "navy", **pipes) as process:

        def merge(car):
            print(json.dumps(fuel(car)[0]), file=process.stdin, flush=True)
            assert car in process.stdout.readline()

        yield merge
    assert process.returncode == 0


def test_values_that_a_merge_has_copied_stay_hidden_when_the_label_is_removed(geowake):
    make_cars(geowake)
    with merging(geowake) as merge:
        merge("c1")
        wait_until(lambda: seen(geowake, "cars", "navy")["c1"]["Fuel"])
        geowake("put", "cars", "c1", "POINT (1 1)", "owner=Ada", "--label", "", "--auths", "navy")
        time.sleep(0.3)  # Until the sink's writer reads the label again.
        merge("c1")
    assert "SECRET" not in geowake("history", "cars").stdout


def test_a_merge_of_a_subject_that_was_just_labelled_keeps_the_label(geowake):
    import pyarrow

    make_cars(geowake)
    with open_store(geowake, "") as store, merging(geowake) as merge:
        for number in range(20):
            merge("c2")
            table = pyarrow.table({"fid": [f"new{number}"], "owner": ["SECRET"]})
            store["cars"].write(table, geometry="none", label="navy")
            merge(f"new{number}")
    assert "SECRET" not in geowake("history", "cars").stdout


def test_a_mirror_cannot_delete_a_hidden_feature(geowake):
    make_cars(geowake)
    geowake("create", "feed", "--spec", CARS)
    geowake("delete", "feed", "c1", "c2")
    result = run(geowake, "", {"type": "feed", **DRAINED}, {"type": "cars"}, dead_letters=OUT)
    assert [letter["key"] for letter in parse_lines(result.stdout)] == ["c1"]
    assert list(seen(geowake, "cars", "navy")) == ["c1"]


def test_a_dead_letter_whose_key_is_hidden_is_filed_under_its_place(geowake):
    geowake("create", "dead", "--spec", "payload:String")
    geowake("put", "dead", "c2", "payload=SECRET", "--label", "navy")
    make_cars(geowake)
    refuse = {"map": {"x": {"from": "Fuel", "required": True}}}
    run(geowake, "", {"type": "cars", **DRAINED}, OUT, refuse, dead_letters={"type": "dead"})
    letters = seen(geowake, "dead", "navy")
    assert letters["c2"] == {"payload": "SECRET"}
    assert "Bea" in letters["p/0/1"]["payload"]


@pytest.mark.parametrize(
    "stage",
    [
        {"window": {**WINDOW, "fences": "zones", "aggregates": {"fixes": "count"}}},
        {"fence": {"fences": "zones"}},
    ],
)
def test_a_stage_that_reads_fences_labels_every_sink(geowake, stage):
    make_zones(geowake)
    stages = [
        {"map": {"$id": "id", "geom": {"x": "x", "y": "x"}}},
        stage,
        {"map": {"fence": "fence", "ingestionId": {"value": "last$fence"}, "value": "fence"}},
    ]
    sinks = [
        {"type": "copies", "spec": "fence:String"},
        {"subjects": "merged", "spec": "fence:String", "auto_create": True},
        {"type": "misfits", "spec": "fence:Integer"},
    ]
    dead = {"type": "dead", "spec": "reason:String"}
    run(geowake, "navy", OUT, sinks, *stages, records=[{"id": "a", "x": 1}], dead_letters=dead)
    for name in ["copies", "merged", "dead"]:
        assert "lair" in str(list(seen(geowake, name, "navy").values()))
        assert seen(geowake, name) == {}


def test_what_comes_from_no_labelled_input_gets_no_label(geowake):
    sink = {"type": "cars", "spec": CARS}
    run(geowake, "navy", OUT, sink, records=[{"id": "c1", "owner": "Ada"}])
    assert list(seen(geowake, "cars")) == ["c1"]


def test_saved_state_is_refused_to_a_run_with_fewer_authorizations(geowake):
    make_cars(geowake)
    window = {"window": {**WINDOW, "size": "3000d", "aggregates": {"owner": "first(owner)"}}}
    definition = {"name": "p", "source": {"type": "cars"}, "stages": window, "sinks": OUT}
    with Server(geowake, "--run", save(geowake, definition), "--auths", "navy") as server:
        wait_until(lambda: server.get("/pipelines/p").json()["read"] == 2)
    source = {"type": "cars", **DRAINED}
    result = run(geowake, "army", source, OUT, window, status=1)
    assert "authorizations that this run lacks" in result.stderr and not result.stdout
    assert "SECRET" in run(geowake, "army,navy", source, OUT, window).stdout


def test_a_run_with_fewer_authorizations_hears_no_delete_of_what_an_earlier_saw(on_kafka):
    on_kafka("create", "cars", "--spec", CARS, "--wire", "geomesa")
    on_kafka("put", "cars", "c1", "POINT (1 1)", "--label", "navy")
    assert "c1" in run(on_kafka, "navy", {"type": "cars", **DRAINED}, OUT).stdout
    on_kafka("delete", "cars", "c1", "--auths", "navy")
    assert run(on_kafka, "", {"type": "cars", **DRAINED}, OUT).stdout == ""


@pytest.mark.parametrize("wire", ["geowake", "geomesa"])
def test_no_delete_tells_of_an_id_whose_hidden_versions_are_gone(on_kafka, topics, wire):
    on_kafka("create", "cars", "--spec", CARS, "--wire", wire, "--partitions", 1)
    on_kafka("put", "cars", "c1", "POINT (1 1)", "--label", "navy")
    on_kafka("put", "cars", "c2", "POINT (2 2)")
    on_kafka("delete", "cars", "c1", "c2", "--auths", "navy")
    topic = re.search(r"topic: +(\S+)", on_kafka("describe", "cars").stdout)[1]
    topics.drop_before(topic, 1)
    on_kafka.env["GEOWAKE_DATA"] += "-of-another-machine"
    records = parse_lines(run(on_kafka, "", {"type": "cars", **DRAINED}, OUT).stdout)
    assert [(each["fid"], each.get("event")) for each in records] == [
        ("c2", None),
        ("c2", "delete"),
    ]


def test_after_pruning_a_pipeline_hears_the_deletes_of_what_was_in_sight(geowake):
    make_cars(geowake)
    geowake("put", "cars", "c3", "POINT (3 3)", "--label", "navy")
    geowake("delete", "cars", "c3", "--auths", "navy")
    geowake("alter", "cars", "--retention", "1ms", "--yes")
    geowake("alter", "cars", "--retention", "1d", "--yes")
    source = {"type": "cars", "initial_position": "latest", **DRAINED}
    run(geowake, "", source, OUT)
    geowake("delete", "cars", "c1", "c2", "c3", "--auths", "navy")
    assert [each["fid"] for each in parse_lines(run(geowake, "", source, OUT).stdout)] == ["c2"]


def test_a_mirror_does_not_tell_of_an_id_that_it_only_deletes(geowake):
    make_cars(geowake)
    geowake("delete", "cars", "c1", "--auths", "navy")
    mirror = {"type": "mirror", "spec": CARS}
    run(geowake, "navy", {"type": "cars", **DRAINED}, mirror, {"filter": "owner = 'nobody'"})
    assert run(geowake, "", {"type": "mirror", **DRAINED}, OUT).stdout == ""


@pytest.fixture
def relay(on_kafka, topics):
    """A topic with someone's plain record on each side of a labelled pipeline's."""
    topic = topics.create("relay")
    topics.send(topic, [{"owner": "Dan"}], key="before")
    make_cars(on_kafka)
    run(on_kafka, "navy", {"type": "cars", **DRAINED}, {"topic": topic})
    topics.send(topic, [{"owner": "Eve"}], key="after")
    return {"topic": topic, "group": topic, **DRAINED}


@pytest.mark.parametrize(
    ("stage", "public"),
    [
        ({"map": {"owner": "owner"}}, ["after", "before"]),
        # A script could put what it has seen into any later record.
        ({"script": {"command": ["cat"]}}, []),
    ],
)
def test_a_label_comes_through_a_topic(on_kafka, relay, stage, public):
    run(on_kafka, "navy", relay, {"type": "copies", "spec": CARS}, stage)
    assert sorted(seen(on_kafka, "copies", "navy")) == ["after", "before", "c1", "c2"]
    assert set(public) <= set(seen(on_kafka, "copies")) <= {"before", *public}


def test_a_labelled_measurement_labels_its_subject_alone(on_kafka, topics):
    topic = topics.create("measurements")
    for car, headers in [("c1", {"geowake.label": "navy|army"}), ("c2", {}), ("c1", {})]:
        topics.producer.produce(topic, json.dumps(fuel(car)[0]), headers=headers)
    topics.send(topic, [])
    sink = {"subjects": "cars", "spec": CARS, "auto_create": True}
    run(on_kafka, "navy", {"topic": topic, "group": topic, **DRAINED}, sink)
    assert list(seen(on_kafka, "cars", command="history")) == ["c2"]
    assert sorted(seen(on_kafka, "cars", "navy")) == ["c1", "c2"]


def test_a_record_of_a_topic_is_hidden_from_a_run_that_lacks_its_label(on_kafka, topics, relay):
    for malformed in [b"navy&", b"\0", b"army\0&navy"]:
        topics.producer.produce(relay["topic"], "SECRET", headers={"geowake.label": malformed})
    topics.send(relay["topic"], [])
    sample = {"monitor": relay["topic"], "initial_position": "earliest", "limit": 7}
    for source in [relay, {**sample, "duration": "1m"}]:
        result = run(on_kafka, "army", source, OUT, dead_letters=OUT)
        letters = [each for each in parse_lines(result.stdout) if "reason" in each]
        assert len({each["offset"] for each in letters}) == len(letters) == 5
        assert "Dan" in result.stdout and "Eve" in result.stdout
        assert not re.search('SECRET|"c1"', result.stdout + result.stderr)


def test_an_object_view_is_published_with_a_label(on_kafka, topics):
    make_cars(on_kafka)
    topic = topics.create("objects")
    view = {"view": "Cars", "key": "cars", "properties": {"owner": "owner"}, "roles": ["Any"]}
    view["integration"] = {"transport": "kafka", "topic": topic}
    with Server(on_kafka, "--run", save(on_kafka, view), "--auths", "navy") as server:
        wait_until(lambda: server.get("/pipelines/Cars").json()["written"] == 3)
    sample = {"monitor": topic, "initial_position": "earliest", "limit": 3, "duration": "1m"}
    assert run(on_kafka, "", sample, OUT).stdout == ""
    assert "SECRET" in run(on_kafka, "navy", sample, OUT).stdout


def test_state_in_a_topic_keeps_its_label(on_kafka, topics, relay):
    window = {"window": {**WINDOW, "size": "3000d", "aggregates": {"owner": "last(owner)"}}}
    source = {"topic": relay["topic"], "group": relay["group"]}
    definition = {"name": "p", "source": source, "stages": window, "sinks": OUT}
    with Server(on_kafka, "--run", save(on_kafka, definition), "--auths", "navy") as server:
        wait_until(lambda: server.get("/pipelines/p").json()["read"] == 4)
    states = f"{on_kafka.env['GEOWAKE_CATALOG']}-jobs"
    sample = {"monitor": states, "initial_position": "earliest", "limit": 1, "duration": "1m"}
    sample["partition"] = 1
    assert "visibility label" in run(on_kafka, "", sample, OUT).stderr
    assert "this run lacks" in run(on_kafka, "", relay, OUT, window, status=1).stderr
    run(
        on_kafka,
        "navy",
        relay,
        {"type": "results", "spec": "owner:String"},
        window,
        keep_place=True,
    )
    assert (seen(on_kafka, "results"), list(seen(on_kafka, "results", "navy"))) == ({}, ["all"])


@pytest.mark.parametrize("order", [["", "navy", "army"], ["army", "navy", ""]])
def test_runs_with_different_authorizations_each_keep_their_events_in_one_type(geowake, order):
    make_cars(geowake)
    geowake("create", "zones", "--spec", "*geom:Polygon")
    geowake("put", "zones", "town", ZONE)

    def cars_seen(auths):
        return sorted(each["feature"] for each in seen(geowake, "visits", auths).values())

    fence = ["fence", "cars", "--fences", "zones", "--into", "visits", "--auths"]
    for auths in order:
        geowake(*fence, auths)
    versions = geowake("history", "visits", "--count", "--auths", "army,navy").stdout
    for auths in [*order, "navy,navy"]:
        geowake(*fence, auths)
    assert geowake("history", "visits", "--count", "--auths", "army,navy").stdout == versions
    assert cars_seen("") == ["c2"]
    assert (set(cars_seen("army")), set(cars_seen("navy"))) == ({"c2"}, {"c1", "c2"})


def test_a_following_run_does_not_hide_the_events_of_another(geowake):
    make_cars(geowake)
    geowake("create", "zones", "--spec", "*geom:Polygon")
    geowake("put", "zones", "town", ZONE)
    fence = ["fence", "cars", "--fences", "zones", "--into", "visits"]
    with following(geowake, *fence, "--follow", "--auths", "navy"):
        geowake("put", "cars", "c3", "POINT (3 3)")
        wait_until(lambda: "c3" in str(seen(geowake, "visits", "navy")))
    (usual,) = [
        each["id"]
        for each in parse_lines(geowake(*fence[:4], "--format", "geojsonl").stdout)
        if each["properties"]["feature"] == "c3"
    ]
    assert usual not in seen(geowake, "visits", "navy")


def test_an_event_whose_id_is_taken_by_a_hidden_feature_is_not_lost(geowake):
    make_cars(geowake)
    geowake("create", "zones", "--spec", "*geom:Polygon")
    geowake("put", "zones", "town", ZONE)
    fence = ["fence", "cars", "--fences", "zones"]
    geowake(*fence, "--into", "visits", "--to", "2000-01-01")
    (event,) = parse_lines(geowake(*fence, "--format", "geojsonl").stdout)
    geowake("put", "visits", event["id"], "POINT (0 0)", "fence=lair", "--label", "navy")
    for _ in range(2):
        geowake(*fence, "--into", "visits")
    assert geowake("history", "visits", "--count").stdout == "1\n"
    assert [each["feature"] for each in seen(geowake, "visits").values()] == ["c2"]
    assert seen(geowake, "visits", "navy")[event["id"]]["fence"] == "lair"


def test_the_server_tells_of_a_labelled_pipeline_only_to_those_who_hold_its_label(
    geowake, tmp_path
):
    make_cars(geowake)
    geowake("create", "dead", "--spec", "pipeline:Integer")
    source, refuse = {"type": "cars"}, {"map": {"x": {"from": "owner", "as": "Integer"}}}
    stops = {"source": source, "stages": refuse, "sinks": OUT, "dead_letters": {"type": "dead"}}
    plain = {"name": "plain", "source": {"file": "absent"}, "sinks": OUT}
    rights = {"guest": {}, "monitor": {"roles": ["monitor"]}, "navy": {"authorizations": ["navy"]}}
    tokens = [
        {"token": name * 4, "read": ["*"], "write": ["*"], **more} for name, more in rights.items()
    ]
    (tmp_path / "tokens.json").write_text(json.dumps({"tokens": tokens}))
    options = ["--run", save(geowake, [{"name": "p", **stops}, plain]), "--auths", "navy"]
    with Server(geowake, *options, "--tokens", tmp_path / "tokens.json") as server:

        def ask(name):
            return server.get("/pipelines", **bearer(name * 4)).json()["pipelines"]

        wait_until(lambda: {each["state"] for each in ask("navy")} == {"failed"})
        for name in rights:
            labelled, unlabelled = ask(name)
            metrics = server.get("/metrics", **bearer(name * 4)).text
            assert ("dead_letters" in labelled["error"]) == (name == "navy")
            assert ("read" in labelled) == ("last_read" in labelled) == (name != "guest")
            assert ('read_total{pipeline="p"}' in metrics) == (name != "guest")
            assert "absent" in unlabelled["error"] and "read" in unlabelled
