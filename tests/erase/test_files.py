"""What is erased leaves every answer, and every file of every machine."""

import fcntl
import os
import pty
import resource
import subprocess
import time
from datetime import UTC, datetime
from functools import partial

import geowake
import pyarrow.parquet as pq
import pytest
from erase.traces import SECRET, at, create, holders, load_crowd, names, put
from faults.machines import VALUE, Follower, compact, with_faketime
from support.server import Server, wait_until
from support.topics import Topics, topic_of


def test_nothing_is_left_of_an_erased_feature(machine):
    create(machine, "--partitions", 3)
    load_crowd(machine, range(100))
    load_crowd(machine, range(50, 120))
    put(machine, "eve", 121, SECRET)
    before = datetime.now(UTC).isoformat()
    others = [each for each in names(machine, command="history") if SECRET not in each]
    assert holders(machine) == {"history"}
    assert "Erased the versions of 2 ids" in machine("erase", "people", "eve", "nobody").stderr
    assert holders(machine) == set()
    assert names(machine, command="history") == others
    for moment in ([], ["--at", at(60)], ["--log-time", before]):
        assert machine("query", "people", "--count", *moment).stdout == "50\n"
    assert "ok" in machine("verify", "people").stdout
    put(machine, "eve", 0, "again")
    assert names(machine, "eve", command="track") == ["eve=again"]


def test_other_machines_erase_when_they_read_it(remote):
    create(remote)
    load_crowd(remote, range(100), people=200)
    away, running, new = remote.another(), remote.another(), remote.another()
    assert f"eve={SECRET}" in names(away)
    with Follower(running, "listen", "people") as listener:
        listener.wait_for_notice("Listening")
        listener.wait_until(lambda: holders(running))
        remote("erase", "people", "eve")
        listener.wait_until(lambda: not holders(running))
    assert holders(away)
    for reader in (away, new):
        assert names(reader, "eve", command="track") == []
        assert holders(reader) == set()
        reader("verify", "people")


def test_a_machine_with_some_partitions_and_a_topic_that_has_gained_more(remote):
    create(remote)
    topic, topics = topic_of(remote, "people"), Topics(remote.env["GEOWAKE_BROKERS"])
    topics.widen(topic, 2)
    topics.send(topic, [b"\x93\x01\x01\x91\xaf" + SECRET.encode()], "eve", 1)
    shard = remote.another()
    assert names(shard, "--only-partitions", 1) == [f"eve={SECRET}"]
    remote("erase", "people", "eve")
    assert names(shard, "--only-partitions", 1, command="history") == []
    assert holders(shard) == set()


def test_an_export_keeps_what_follows_an_erasure_in_a_topic_that_has_gained_partitions(
    remote, tmp_path
):
    create(remote)
    Topics(remote.env["GEOWAKE_BROKERS"]).widen(topic_of(remote, "people"), 2)
    put(remote, "eve", 0, SECRET)
    remote("erase", "people", "eve")
    put(remote, "eve", 1, "again")
    remote("export", "people", tmp_path / "lake")
    remote("export", "people", tmp_path / "lake", "--from", "-1s")
    assert pq.read_table(tmp_path / "lake")["name"].to_pylist() == ["again"]


def test_the_histories_of_some_partitions_are_cleaned_too(remote):
    create(remote, "--partitions", 2)
    load_crowd(remote, range(100))
    shares = [("--only-partitions", partition) for partition in (0, 1)]

    def held():
        return sorted(each for share in shares for each in names(remote, *share, command="history"))

    others = [each for each in held() if SECRET not in each]
    put(remote, "eve", 101, SECRET)
    remote("erase", "people", "eve")
    assert holders(remote) == set()
    put(remote, "eve", 0, "again")
    assert held() == sorted([*others, "eve=again"])
    assert holders(remote) == set()


def test_a_record_that_cannot_be_read_goes_with_its_id(remote):
    create(remote)
    topic, topics = topic_of(remote, "people"), Topics(remote.env["GEOWAKE_BROKERS"])
    topics.send(topic, [{"name": SECRET}], "eve")
    topics.send(topic, [{"name": "bob"}], "bob")
    assert names(remote) == []
    assert holders(remote) == {"history"}
    remote("erase", "people", "eve")
    assert holders(remote) == set()
    assert "ok, 3 records" in remote("verify", "people").stdout


def test_ids_that_had_no_version_are_named(machine):
    create(machine)
    load_crowd(machine, range(2))
    names(machine)
    machine("delete", "people", "p1", "gone")
    put(machine, "new", 0, "new")

    def missing(*words):
        lines = machine("erase", "people", *words).stderr.splitlines()
        return [line.partition("had no version of ")[2] for line in lines[:-1]]

    assert missing("p0", "p1", "new", "p2,p3", "gone") == ["'p2,p3'", "'gone'"]
    assert missing("eve", "--from", at(2)) == ["'eve' in that span"]
    assert missing("eve", "--from", at(1)) == []
    assert missing(*range(12))[-2:] == ["'9'", "12 of the ids"]


def test_no_answer_shows_them_while_another_indexer_is_at_work(local):
    create(local)
    load_crowd(local, range(100))
    (path,) = local.data.glob("*/*-people-*.sqlite-indexer")
    with path.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        failed = local("erase", "people", "eve", "--from", at(1), "--timeout", "1s", status=1)
        assert "the erasure is in the log" in failed.stderr
        assert local("history", "people", "--count").stdout == "5001\n"
        groups = local.rows("history", "people", "--group-by", "name")
        assert [row["count"] for row in groups if row["name"] == SECRET] == ["1"]
        assert [row["dtg"] for row in local.rows("query", "people", "--id", "eve")] == [at(0)]
        local("erase", "people", "eve", "--timeout", "1s", status=1)
        assert holders(local) == {"history"}
        assert "erased versions" in local("status", "people").stdout
    assert "erased versions" not in local("status", "people").stdout
    assert names(local, "--id", "eve") == []
    assert holders(local) == set()


def test_a_full_disk_is_told_of_and_the_next_reader_with_room_finishes(local):
    create(local)
    load_crowd(local, range(100), people=500)

    def cramped(*words):
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (64 << 10, 64 << 10))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with local.start(*words, preexec_fn=limit, **pipes) as process:
            return (*process.communicate(), process.returncode)

    _, said, status = cramped("erase", "people", "eve")
    assert status == 1 and "the erasure is in the log" in said
    count, said, status = cramped("history", "people", "--count")
    assert (count, status) == ("50000\n", 0) and "may still hold erased versions" in said
    assert holders(local) == {"history"}
    assert names(local, "--id", "eve") == []
    assert holders(local) == set()


def test_the_next_reader_finishes_what_a_kill_has_cut_short(local):
    create(local)
    for turn in range(6):
        load_crowd(local, range(turn * 20, turn * 20 + 20), people=500)
        (log,) = local.data.glob("*/*-people-*.sqlite-wal")
        with local.start("erase", "people", "eve", stderr=subprocess.DEVNULL) as process:
            wait_until(lambda: log.stat().st_size or process.poll() is not None)  # noqa: B023
            time.sleep(turn / 200)
            process.kill()
        is_erased = names(local, "--id", "eve") == []
        assert holders(local) == (set() if is_erased else {"history"})
        local("verify", "people")


def test_compaction_keeps_each_erasure_and_drops_what_was_erased_whole(remote):
    create(remote)
    put(remote, "eve", 0, SECRET)
    put(remote, "bob", 1, "spanned")
    remote("erase", "people", "bob", "--from", at(1), "--to", at(1))
    remote("erase", "people", "bob", "--from", at(2))
    remote("erase", "people", "eve")
    topic = topic_of(remote, "people")
    compact(remote, topic, gone={b"eve"})
    left = [
        key for _, key, value in Topics(remote.env["GEOWAKE_BROKERS"]).read(topic) if value != VALUE
    ]
    assert [key[:6] for key in left] == [b"bob", *[b"\xfferase"] * 3]
    assert names(remote.another()) == []


def test_a_server_forgets_the_replays_that_it_has_kept(local):
    create(local)
    put(local, "eve", 0, SECRET)
    then = datetime.now(UTC).isoformat().replace("+00:00", "Z")
    later = local.twin(**with_faketime(FAKETIME="+10m"))
    put(later, "bob", 0, "bob")
    with Server(later) as server:
        server.get("/collections/people/items")  # Only beside a live view does it keep a replay.
        path = f"/collections/people/items?log-time={then}"
        assert SECRET in server.get(path).text
        later("erase", "people", "eve")
        assert server.get(path).json()["features"] == []
        assert holders(local) == set()


def test_python_erases_a_span(local):
    create(local)
    for minute, name in enumerate(["first", SECRET, SECRET]):
        put(local, "7", minute, name)
    with geowake.Store(local.data, brokers="", catalog=local.env["GEOWAKE_CATALOG"]) as store:
        people = store["people"]
        with pytest.raises(geowake.InvalidError, match="no id"):
            people.erase()
        people.erase(7, start=datetime(2020, 6, 30, 8, 1), end=at(2))
        assert people.query().to_arrow()["name"].to_pylist() == ["first"]
    assert holders(local) == set()


def test_a_refusal_erases_nothing(local):
    create(local)
    put(local, "bob", 0, "bob")
    put(local, "eve", 0, "open")
    put(local, "eve", 1, SECRET, "--label", "navy")
    put(local, "eve", 2, "free", "--label", "", "--auths", "navy")
    local("layer", "some", "people")
    for words, reason in (
        (["people", "bob", ""], "id 2: the feature id is empty"),
        (["people", "bob", "--from", at(1), "--to", at(0)], "ends before it begins"),
        (["people", "bob", "eve"], "'eve' of people has a label"),
        (["people", "eve", "--from", at(1), "--to", at(1)], "'eve' of people has a label"),
        (["some", "bob"], "layer"),
    ):
        assert reason in local("erase", *words, status=1).stderr
    assert len(names(local, "--auths", "navy", command="history")) == 4
    local("erase", "people", "eve", "--from", at(2))
    assert names(local) == ["bob=bob"]
    assert "has a label" in local("delete", "people", "eve", status=1).stderr
    local("erase", "people", "eve", "--from", at(1), "--auths", "navy")
    assert [row["name"] for row in local.rows("query", "some", "--id", "eve")] == ["open"]


def test_a_geomesa_topic_refuses(remote):
    create(remote, "--wire", "geomesa")
    put(remote, "eve", 0, SECRET)
    assert "is a GeoMesa topic" in remote("erase", "people", "eve", status=1).stderr
    assert names(remote) == [f"eve={SECRET}"]


@pytest.mark.parametrize(("answer", "left"), [(b"n\n", 1), (b"y\n", 0)])
def test_a_terminal_is_asked(local, answer, left):
    create(local)
    put(local, "eve", 0, SECRET)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    process = local.start("erase", "people", "eve", stdin=terminal, stderr=subprocess.PIPE)
    assert "cannot be undone" in process.communicate()[1]
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == len(names(local)) == left
