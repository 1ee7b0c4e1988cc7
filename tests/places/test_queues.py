"""A webhook's queue is its own place, however long it grows."""

import re
import shutil
from pathlib import Path

import pytest
from places.jobs import copy_once, create, drive, job, minutes, time_of
from support.pipelines import run
from support.running import Running

COUNT, NOTE = 450, "n" * 100_000  # 45 MB: several spills.
HEX = "[0-9a-f]" * 16
STAMPS = {"type": "stamps", "spec": "dtg:Date"}


def fill(machine):
    create(machine)
    machine.env["no_proxy"] = "*"
    rows = "".join(f"car{n},{time_of(n)},{n}-{NOTE},1,2\n" for n in range(COUNT))
    machine("ingest", "cars", "-", "--id", "id", stdin=f"id,dtg,note,lon,lat\n{rows}")


def stuck_job(receiver, **source):
    receiver.judge = lambda _: 503
    return job(sinks=[{"webhook": receiver.url, "batch": 100}, STAMPS], **source)


def await_stamps(running, count=COUNT):
    machine = running.geowake
    running.wait_until(lambda: "stamps" in machine("types").stdout)
    running.wait_until(lambda: len(machine.rows("history", "stamps")) == count)


def drain(machine, receiver, definition, status=0):
    """Gives the numbers of the records that arrive once the receiver works."""
    receiver.await_idle()
    receiver.bodies.clear()
    receiver.judge = lambda _: 204
    source = definition["source"] | {"consumer_timeout": 1}
    run(machine, definition | {"source": source}, status=status)
    records = [each["record"] for batch in receiver.bodies for each in batch]
    return [int(each["note"].split("-")[0]) for each in records if "note" in each]


def spills(machine):
    return sorted(machine.data.glob(f"*/jobs/*/job-{HEX}-{HEX}"))


def stored(machine):
    return b"".join(path.read_bytes() for path in machine.data.glob("*/jobs/*/*"))


def test_the_other_sinks_go_on_and_the_queue_outlasts_a_kill(local, receiver, tmp_path):
    fill(local)
    definition = stuck_job(receiver)
    with Running(local, definition) as running:
        await_stamps(running)
        local("backup", tmp_path / "copy")
    (state,) = local.data.glob(f"*/jobs/*/job-{HEX}")
    assert state.stat().st_size < 9 << 20
    for machine in local, local.twin(GEOWAKE_DATA=str(tmp_path / "copy")):
        assert drain(machine, receiver, definition) == list(range(COUNT))
        assert len(machine.rows("history", "stamps")) == COUNT
    assert spills(local) == []


def test_a_receiver_that_comes_back_gets_all_in_order(local, receiver):
    fill(local)
    with Running(local, stuck_job(receiver)) as running:
        await_stamps(running)
        taken = []
        receiver.judge = lambda batch: taken.extend(each["record"]["fid"] for each in batch) or 204
        drive(local, 1, car="last")
        running.wait_until(lambda: "last" in taken and not spills(local))
    assert taken == [*(f"car{n}" for n in range(COUNT)), "last"]


def test_the_queue_takes_bounded_memory(local, receiver, tmp_path):
    create(local)
    drive(local, *range(200))
    script = {"script": {"python": "def transform(r, c): return r | {'note': 'n' * 1000000}"}}
    with Running(local, stuck_job(receiver) | {"stages": script}) as running:
        await_stamps(running, 200)
        status = Path(f"/proc/{running.process.pid}/status").read_text()
        is_sanitized = "san.so" in Path(f"/proc/{running.process.pid}/maps").read_text()
    assert sum(path.stat().st_size for path in spills(local)) > 180e6
    assert is_sanitized or int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) < 120 << 10


def test_a_webhook_that_is_alone_leaves_its_records_in_the_source(local, receiver):
    fill(local)
    definition = stuck_job(receiver)
    definition["sinks"].remove(STAMPS)
    with Running(local, definition) as running:
        running.wait_until(lambda: len(receiver.bodies) > 2)
        running.stop()
    assert spills(local) == []
    assert drain(local, receiver, definition) == list(range(COUNT))


def test_the_end_of_a_source_does_not_make_the_other_sinks_wait(local, receiver):
    create(local)
    drive(local, 1, 2)
    hours = {"assigner": "tumbling", "size": "1h", "type": "event_time", "watermark_column": "dtg"}
    window = {"window": hours | {"allowed_lateness": 1, "aggregates": {"dtg": "last(dtg)"}}}
    with Running(local, stuck_job(receiver, consumer_timeout=1) | {"stages": window}) as running:
        await_stamps(running, 1)


def test_erasing_from_spills(local, receiver):
    fill(local)
    definition = stuck_job(receiver)
    with Running(local, definition) as running:
        await_stamps(running)
        running.stop()
    assert b"200-nnn" in stored(local)
    local("erase", "cars", "car200")
    assert b"200-nnn" not in stored(local)
    assert drain(local, receiver, definition) == [n for n in range(COUNT) if n != 200]


def test_a_job_erases_from_spills_that_the_command_did_not_reach(local, receiver, tmp_path):
    fill(local)
    definition = stuck_job(receiver)
    with Running(local, definition) as running:
        await_stamps(running)
        running.stop()
    shutil.move(local.data / "embedded/jobs", tmp_path / "jobs")
    local("erase", "cars", "car200")
    shutil.move(tmp_path / "jobs", local.data / "embedded/jobs")
    with Running(local, definition) as running:
        running.wait_until(lambda: len(local.rows("query", "stamps")) == COUNT - 1)
        running.stop()
    assert b"200-nnn" not in stored(local)
    assert drain(local, receiver, definition) == [n for n in range(COUNT) if n != 200]


def test_a_damaged_spill_is_a_loss_that_fails_the_run(local, receiver):
    fill(local)
    definition = stuck_job(receiver)
    with Running(local, definition) as running:
        await_stamps(running)
        running.stop()
    (file,) = [path for path in spills(local) if b"200-nnn" in path.read_bytes()]
    file.write_bytes(file.read_bytes().replace(b"200-nnn", b"200-mmm"))
    numbers = drain(local, receiver, definition, status=1)
    assert 200 not in numbers and len(numbers) > COUNT - 50 and numbers == sorted(numbers)


def test_the_queue_moves_to_another_machine(remote, receiver, topics):
    fill(remote)
    definition = stuck_job(receiver)
    with Running(remote, definition) as running:
        await_stamps(running)
        running.stop()
    heir = remote.another()
    heir("erase", "cars", "car200")
    assert drain(heir, receiver, definition) == [n for n in range(COUNT) if n != 200]
    assert len(topics.kept(f"{remote.env['GEOWAKE_CATALOG']}-jobs")) == 1


def test_so_does_a_connectors_between_embedded_logs(local, receiver, topics, brokers):
    topic = topics.create("t", 2)
    for half in range(2):
        notes = [{"dtg": time_of(n), "note": f"{n}-{NOTE}"} for n in range(half, 200, 2)]
        topics.send(topic, notes, "a", half)
    definition = stuck_job(receiver, topic=topic, group=topic, brokers=brokers)
    with Running(local, definition) as running:
        await_stamps(running, 200)
        running.stop()
    numbers = drain(local.another(), receiver, definition)
    assert sorted(numbers, key=lambda n: n % 2) == [*range(0, 200, 2), *range(1, 200, 2)]
    (states,) = [each for each in topics.admin.list_topics().topics if f"state-{topic}" in each]
    assert len(topics.kept(states)) == 1


class Hooks:
    """Three records wait for the webhook `a`, and `b` has had them."""

    def __init__(self, machine, receiver):
        self.machine, self.receiver = machine, receiver
        create(machine)
        drive(machine, 0, 1, 2)
        receiver.judge = lambda _: 503 if receiver.path == "/a" else 204
        with Running(machine, job(sinks=self.sinks("ab"))) as running:
            running.wait_until(lambda: receiver.paths.count("/b") == 3 and "/a" in receiver.paths)
            running.stop()
        receiver.judge = lambda _: 204

    def sinks(self, names):
        return [{"webhook": self.receiver.url + name} for name in names]

    def run(self, names, status=0, **fields):
        """Gives who is sent what, and the log."""
        self.receiver.paths.clear()
        self.receiver.bodies.clear()
        said = copy_once(self.machine, status, sinks=self.sinks(names), **fields).stderr
        return list(zip(self.receiver.paths, minutes(self.receiver.bodies), strict=True)), said


@pytest.mark.parametrize(
    ("names", "path", "notice"),
    [
        ("ba", "/a", ""),
        ("cba", "/a", ""),
        ("b", None, "the records that waited for a webhook that is gone are dropped"),
        ("bc", "/c", "sinks[1] has a new URL, and gets what waited for the old"),
    ],
)
def test_a_queue_stays_with_its_receiver(local, receiver, names, path, notice):
    sent, said = Hooks(local, receiver).run(names)
    assert sent == [(path, minute) for minute in range(3) if path] and notice in said


def test_a_queue_whose_receiver_cannot_be_told_is_refused(local, receiver):
    hooks = Hooks(local, receiver)
    sent, said = hooks.run("cd", status=1)
    assert sent == [] and "change one URL at a time" in said
    assert hooks.run("cd", keep_place=True)[0] == []


def test_keys_do_not_depend_on_the_place_in_the_list(local, receiver):
    create(local)
    drive(local, 1)
    receiver.judge = lambda _: 204
    hook = {"webhook": receiver.url}
    for sinks in [hook], [{"file": "-"}, hook], [hook, hook]:
        run(local, job(sinks=sinks, auto_commit=False, consumer_timeout=1))
    assert receiver.keys.count(receiver.keys[0]) == 3 and len(set(receiver.keys)) == 2
