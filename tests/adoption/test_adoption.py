"""A machine adopts another's history of some partitions, and answers as if it had read them."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from confluent_kafka import OFFSET_END
from faults.machines import Listener, Machine, named
from support.server import Server, wait_until
from support.topics import Topics, topic_of

IDS = named("car", 12)


@pytest.fixture
def machine(tmp_path, brokers):
    return Machine(tmp_path / "data", brokers)


def moment(second):
    return datetime.fromtimestamp(1_700_000_000 + second, UTC).isoformat()


def drop_from_kafka(machine, topic):
    """As the retention would, all that the topic has."""
    topics = Topics(machine.env["GEOWAKE_BROKERS"])
    topics.drop_before(topic, OFFSET_END, topics.partitions(topic))


def write_fixes(machine, chance, *options):
    """Their times are few, so many are late, or correct another."""
    rows = "".join(
        f"{chance.choice(IDS[:9] if not options else IDS[9:])},{moment(chance.randrange(40))},"
        f"{chance.randrange(1000)},1,2\n"
        for _ in range(100)
    )
    machine("ingest", "cars", "-", "--id", "id", *options, stdin=f"id,dtg,n,lon,lat\n{rows}")


def answers(machine, log_time):
    questions = [
        ("history", "cars", "--columns", "dtg,n,KafkaLogTime"),
        ("history", "cars", "--auths", "fleet", "--group-by", "fid", "--aggregate", "sum(n)"),
        ("query", "cars", "--auths", "fleet"),
        ("query", "cars", "--at", moment(20)),
        ("query", "cars", "--log-time", log_time),
        ("verify", "cars"),
    ]
    results = [machine(*words) for words in questions]
    return [(sorted(each.stdout.splitlines()), "partial" in each.stderr) for each in results]


def test_every_answer_is_that_of_a_machine_that_read_the_log(machine, tmp_path):
    chance = random.Random(1)
    machine("create", "cars", "--spec", "dtg:Date,n:Integer,*geom:Point", "--time", "dtg",
            "--partitions", 3)  # fmt: skip
    topic = topic_of(machine, "cars")
    empty, older, gapped, broken = takers = [machine.another() for _ in range(4)]
    write_fixes(machine, chance)
    for each in (older, broken):
        each("status", "cars")
    machine("clear", "cars")
    write_fixes(machine, chance)
    write_fixes(machine, chance, "--label", "fleet")
    machine("delete", "cars", *IDS[:4])
    log_time = datetime.now(UTC).isoformat()
    machine("erase", "cars", IDS[4], "--to", moment(30), "--yes")
    drop_from_kafka(machine, topic)
    write_fixes(machine, chance)
    files = [tmp_path / "first.sqlite", tmp_path / "rest.sqlite"]
    machine("backup", files[0], "cars", "--partitions", "0")
    machine("backup", files[1], "cars", "--partitions", "1-")
    write_fixes(machine, chance)
    machine("erase", "cars", IDS[5], "--yes")
    for each in (gapped, broken):
        assert "partial" in each("query", "cars").stderr

    def adopt(taker):
        for file in (*files, files[0]):
            taker("restore", file)
        return answers(taker, log_time)

    expected = answers(machine, log_time)
    assert all(len(lines) > 1 and not partial for lines, partial in expected[:-1])
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(adopt, takers)) == [expected] * len(takers)
    assert not list(tmp_path.glob("*unfinished*")) + list(empty.data.glob("**/*-draft*"))


def test_a_running_reader_goes_on_and_a_subset_takes_its_own(machine, tmp_path):
    topic = machine.create("--partitions", 2)
    machine.write(named("old", 10))
    machine("backup", tmp_path / "whole")
    (file,) = tmp_path.glob("whole/kafka/*/*-cars-*.sqlite")
    drop_from_kafka(machine, topic)
    taker = machine.another()
    with Listener(taker) as listener:
        machine.write(named("new", 10))
        listener.hear(named("new", 10))
        taker("restore", file)
        machine.write(named("newer", 10))
        listener.hear(named("new", 10) + named("newer", 10))
    assert taker.versions() == named("new", 10) + named("newer", 10) + named("old", 10)

    taker("restore", file, "--only-partitions", "1")
    own = taker.ids("--only-partitions", "1")
    taker("backup", tmp_path / "one", "cars", "--only-partitions", "1")
    heir = machine.another()
    heir("restore", tmp_path / "one")
    old = [each for each in own if each.startswith("old")]
    assert 0 < len(old) < 10
    assert heir.ids() == named("new", 10) + named("newer", 10) + old


def test_a_file_that_was_loaded_twice_counts_once(machine, tmp_path):
    machine("create", "cars", "--spec", "dtg:Date,n:Integer,*geom:Point", "--time", "dtg")
    for n in (1, 2):
        rows = "".join(f"{IDS[i % 10]},{moment(i // 10)},{n},1,2\n" for i in range(3000))
        machine("ingest", "cars", "-", "--id", "id", stdin=f"id,dtg,n,lon,lat\n{rows}")
        machine("backup", tmp_path / f"{n}.sqlite", "cars", "--partitions", "0-")
    drop_from_kafka(machine, topic_of(machine, "cars"))
    taker = machine.another()
    taker("restore", tmp_path / "2.sqlite")
    sums = taker("history", "cars", "--aggregate", "count,sum(n)", "--format", "csv")
    assert sums.stdout.splitlines()[1:] == ["3000,6000"]


def has_only_the_last_versions(machine):
    machine("status", "cars")
    return f" {len(IDS) - 1} records checked" in machine("verify", "cars").stdout


def test_a_delete_that_was_pruned_still_counts(machine, tmp_path):
    topic = machine.create("--retention", "1s")
    machine.configure(topic, {"retention.ms": "-1"})
    machine.write(IDS)
    taker = machine.another()
    assert taker.ids() == IDS
    machine("delete", "cars", IDS[0])
    machine.write(IDS[1:], n=1)
    wait_until(lambda: has_only_the_last_versions(machine))
    machine("backup", tmp_path / "copy", "cars")
    drop_from_kafka(machine, topic)
    taker("restore", tmp_path / "copy")
    assert taker.ids() == IDS[1:]
    assert has_only_the_last_versions(taker)
    assert "are gone" in taker("query", "cars", "--at", moment(0), status=1).stderr


def test_what_is_refused_changes_nothing(machine, geowake, tmp_path):
    machine.create("--partitions", 2)
    machine.write(IDS)
    file = tmp_path / "copy"
    machine("backup", file, "cars", "--partitions", "1")
    taker = machine.another()

    def refusal(who, *words, status=1):
        return who(*words, status=status).stderr

    assert "needs a new file" in refusal(machine, "backup", file, "cars")
    new = tmp_path / "new"
    assert "its last is 1" in refusal(machine, "backup", new, "cars", "--partitions", "2-")
    assert "name the TYPE" in refusal(machine, "backup", new, "--partitions", "1", status=2)
    assert "not among those being read" in refusal(
        machine, "backup", new, "cars", "--partitions", "1", "--only-partitions", "0"
    )
    machine("create", "vans", "--spec", "n:Integer,*geom:Point")
    assert "another type" in refusal(taker, "restore", file, "vans")
    assert "only some partitions" in refusal(geowake, "restore", file)
    geowake("create", "cars", "--spec", "n:Integer")
    assert "needs Kafka" in refusal(geowake, "backup", new, "cars")

    damaged = bytearray(file.read_bytes())
    damaged[-100] ^= 1
    (tmp_path / "flipped").write_bytes(damaged)
    (tmp_path / "short").write_bytes(file.read_bytes()[:-4096])
    assert "damaged" in refusal(taker, "restore", tmp_path / "flipped")
    assert "short" in refusal(taker, "restore", tmp_path / "short")
    assert "0 records checked" in taker("verify", "cars").stdout
    assert not new.exists()


def test_a_running_writer_heeds_an_adopted_label(machine, tmp_path):
    topic = machine.create()
    machine("put", "cars", "sub", "POINT(1 2)", "--label", "navy")
    machine("backup", tmp_path / "copy", "cars")
    drop_from_kafka(machine, topic)
    machine.write(["open"])
    taker = machine.another()
    feature = {"type": "Feature", "geometry": None}
    with Server(taker) as server:
        server.request("PUT", "/collections/cars/items/open", json=feature)
        taker("restore", tmp_path / "copy")
        server.request("PUT", "/collections/cars/items/sub", 403, json=feature)


def test_a_label_in_a_gap_is_never_dropped_unasked(machine, tmp_path):
    topic = machine.create()
    machine.write(["once-open"])
    fresh, returning = machine.another(), machine.another()
    returning("query", "cars")
    for each in ("sub", "once-open"):
        machine("put", "cars", each, "POINT(1 2)", "--label", "navy")
    machine("backup", tmp_path / "copy", "cars")
    drop_from_kafka(machine, topic)
    machine.write(["open"])
    refusal = "may have been given a label in a gap"
    assert refusal in fresh("put", "cars", "sub", "POINT(1 2)", status=1).stderr
    assert refusal in returning("put", "cars", "once-open", "POINT(1 2)", status=1).stderr
    rows = "id,lon,lat\nsub,3,4\n"
    assert refusal in fresh("ingest", "cars", "-", "--id", "id", stdin=rows, status=1).stderr
    fresh("put", "cars", "open", "POINT(1 2)")
    fresh("put", "cars", "named", "POINT(1 2)", "--label", "")
    fresh("restore", tmp_path / "copy")
    fresh("put", "cars", "new", "POINT(1 2)")
    assert machine.ids() == ["named", "new", "open"]


def test_gaps_and_files_of_other_partitions_are_reported(machine, tmp_path):
    topic = machine.create("--partitions", 2)
    machine.write(named("first", 10))
    assert "partial" not in machine("backup", tmp_path / "early", "cars").stderr
    machine.write(named("second", 10))
    machine("backup", tmp_path / "one", "cars", "--partitions", "1")
    drop_from_kafka(machine, topic)
    machine.write(named("third", 10))
    taker = machine.another()
    assert "the copy is partial" in taker("backup", tmp_path / "late", "cars").stderr
    assert "gained 10 records" in taker("restore", tmp_path / "early").stderr
    told = taker("restore", tmp_path / "one").stderr
    assert "lacks records of partition 0" in told
    assert "partition 1" not in told
    refusal = taker("restore", tmp_path / "one", "--only-partitions", "0", status=1).stderr
    assert "none of the partitions" in refusal


@pytest.mark.parametrize("kind", [("--events", "--time", "dtg"), ("--wire", "geomesa")])
def test_other_kinds_of_type_are_adopted_too(machine, tmp_path, kind):
    chance = random.Random(2)
    spec = "dtg:Date,n:Integer,*geom:Point"
    machine("create", "cars", "--spec", spec, "--partitions", 3, *kind)
    topic = topic_of(machine, "cars")
    write_fixes(machine, chance)
    machine("clear", "cars")
    write_fixes(machine, chance)
    write_fixes(machine, chance, "--label", "fleet")
    machine("delete", "cars", *IDS[:4])
    log_time = datetime.now(UTC).isoformat()
    machine("backup", tmp_path / "copy", "cars", "--partitions", "0-")
    drop_from_kafka(machine, topic)
    machine("put", "cars", IDS[0], "POINT(1 2)")
    taker = machine.another()
    assert "partial" in taker("query", "cars").stderr
    taker("restore", tmp_path / "copy")
    expected = answers(machine, log_time)
    assert len(expected[2][0]) == 1 + 9
    assert answers(taker, log_time) == expected
