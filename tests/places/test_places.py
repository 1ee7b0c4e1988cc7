"""A job goes on where it stopped: on another machine, from a backup, and after an upgrade."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition
from erase.traces import SECRET, holders
from places.jobs import copy_once, counter, counts, create, drive, job, minutes, time_of
from support.pipelines import run
from support.programs import SOURCE_DIR
from support.running import Running
from support.topics import topic_of

FIXTURES = SOURCE_DIR / "tests" / "fixtures" / "places"


def count_and_stop(machine, definition=None):
    """Gives the count of the next hour that closes."""
    with Running(machine, definition or counter()) as running:
        running.take()
        running.stop()
        return counts(running.lines())


def begin(machine, **options):
    """Leaves two fixes in the saved window of the second hour."""
    create(machine)
    drive(machine, 0, 61, 62, **options)
    assert count_and_stop(machine) == [1]


def assert_goes_on(machine):
    drive(machine, 63, 125)
    assert count_and_stop(machine) == [3]


def saved_file(machine, pattern):
    (path,) = machine.data.glob(f"*/jobs/*/job-{'?' * 16}{pattern}")
    return path


def test_on_a_machine_with_an_empty_data_directory(remote, topics):
    begin(remote)
    assert_goes_on(remote.another())
    prefix = f"{remote.env['GEOWAKE_CATALOG']}-job-"
    groups = [each.group_id for each in topics.admin.list_consumer_groups().result().valid]
    (group,) = [each for each in groups if each.startswith(prefix)]
    assert topics.committed(group, topic_of(remote, "cars")) == 5


def test_from_a_backup(local, tmp_path):
    begin(local)
    local("backup", tmp_path / "copy")
    assert_goes_on(local.twin(GEOWAKE_DATA=str(tmp_path / "copy")))


def test_a_backup_of_a_running_job_has_its_output_and_its_place_of_one_moment(local, tmp_path):
    create(local)
    sinks = {"type": "hours", "spec": "n:Long,window_start:Date"}
    with Running(local, counter(sinks=sinks)) as running:
        running.wait_until(lambda: "hours" in local("types").stdout)
        for hour in range(3):
            drive(local, hour * 60 + 1, hour * 60 + 2)
            local("backup", tmp_path / str(hour))
    for hour in range(3):
        restored = local.twin(GEOWAKE_DATA=str(tmp_path / str(hour)))
        run(restored, counter(sinks=sinks, consumer_timeout=1))
        assert [row["n"] for row in restored.rows("history", "hours")] == ["2"] * (hour + 1)


def test_a_type_that_is_restored_from_a_backup_of_kafka(remote, tmp_path):
    begin(remote)
    remote("backup", tmp_path / "copy")
    (file,) = (tmp_path / "copy").glob("kafka/*/*-cars-*.sqlite")
    heir = remote.another(GEOWAKE_BROKERS="", GEOWAKE_KAFKA_CONFIG="")
    heir("restore", file)
    assert_goes_on(heir)


def test_an_old_backup_of_kafka_does_not_set_a_job_back(remote, tmp_path):
    create(remote)
    drive(remote, 1)
    assert minutes(copy_once(remote).records) == [1]
    remote("backup", tmp_path / "copy")
    drive(remote, 2)
    assert minutes(copy_once(remote).records) == [2]
    drive(remote, 3)
    assert minutes(copy_once(remote.twin(GEOWAKE_DATA=str(tmp_path / "copy"))).records) == [3]


def test_erasing_from_a_stopped_job_on_kafka(remote, topics):
    def states():
        return b"".join(topics.kept(f"{remote.env['GEOWAKE_CATALOG']}-jobs").values())

    create(remote)
    drive(remote, 61, car="eve", note=SECRET)
    drive(remote, 61, 62)
    with Running(remote, counter()) as running:
        running.wait_until(lambda: "-jobs" in str(topics.admin.list_topics().topics))
        running.wait_until(lambda: SECRET.encode() in states())
        drive(remote, 0, car="late")
        running.wait_until(lambda: "late records" in running.err.read_text())
        running.stop()
    remote.another()("erase", "cars", "eve")
    assert SECRET.encode() not in states()
    assert_goes_on(remote)


def test_a_damaged_state_is_refused(local):
    begin(local)
    state = saved_file(local, "")
    whole = state.read_bytes()
    for place in 0, len(whole) // 2, len(whole) - 1:
        state.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        said = run(local, counter(), status=1).stderr
        assert "is damaged or gone; to start anew, give the pipeline a new name" in said
    state.write_bytes(whole)
    assert_goes_on(local)


def last_checkpoint(remote, topics):
    """Of a job that has read one fix: the topic, key and value."""
    create(remote)
    drive(remote, 1)
    copy_once(remote)
    shelf = f"{remote.env['GEOWAKE_CATALOG']}-jobs"
    return shelf, *topics.read(shelf)[-1][1:]


def test_a_damaged_checkpoint_is_refused(remote, topics):
    shelf, key, value = last_checkpoint(remote, topics)
    topics.send(shelf, [value[:-12] + bytes([value[-12] ^ 1]) + value[-11:]], key)
    assert "is damaged, or of a later release; to start anew" in copy_once(remote, 1).stderr
    assert minutes(copy_once(remote, name="other").records) == [1]


def test_a_checkpoint_that_an_earlier_owner_writes_late_does_not_count(remote, topics):
    shelf, key, value = last_checkpoint(remote, topics)
    drive(remote, 2)
    copy_once(remote)
    topics.send(shelf, [value], key)
    assert copy_once(remote).records == []


def test_a_place_beyond_the_end_of_its_type_is_refused(local, tmp_path):
    create(local)
    drive(local, 1)
    (file,) = local.data.glob("embedded/*-cars-*.sqlite")
    shutil.copy(file, tmp_path / "older")
    drive(local, 2, 3)
    copy_once(local)
    shutil.copy(tmp_path / "older", file)
    assert "to start anew, give the pipeline a new name" in copy_once(local, 1).stderr


def test_a_name_that_is_used_again_with_other_sinks(local, tmp_path):
    create(local)
    drive(local, 1)
    copy_once(local, sinks={"file": "first"})
    drive(local, 2)
    assert 'to go on from there, set "keep_place": true' in copy_once(local, 1).stderr
    assert minutes(copy_once(local, keep_place=True).records) == [2]
    drive(local, 3)
    result = copy_once(local, sinks=[{"file": "added"}, {"file": "-"}])
    assert minutes(result.records) == [3] and "1 new sink(s) begin at" in result.stderr


COPIES = {"type": "copies", "spec": "dtg:Date"}


@pytest.mark.parametrize("pattern", ["*-copies-*.sqlite", "jobs/*/*.sqlite"])
def test_an_older_file_of_a_sink_or_a_place_is_refused(local, tmp_path, pattern):
    create(local)
    drive(local, 1)
    copy_once(local, sinks=COPIES)
    (file,) = local.data.glob(f"embedded/{pattern}")
    shutil.copy(file, tmp_path / "older")
    drive(local, 2)
    copy_once(local, sinks=COPIES)
    shutil.copy(tmp_path / "older", file)
    said = copy_once(local, 1, sinks=COPIES).stderr
    assert f"{file.name} lacks what this job has written to it" in said and "start anew" in said
    copy_once(local, sinks=COPIES, keep_place=True)


def test_a_sink_whose_type_was_dropped_begins_at_the_place_and_says_so(local):
    create(local)
    drive(local, 1)
    assert "new sink" not in copy_once(local, sinks=COPIES).stderr
    local("drop", "copies")
    assert "1 new sink(s) begin at the saved place" in copy_once(local, sinks=COPIES).stderr


def test_dropping_a_type_removes_the_places_of_its_jobs(local):
    begin(local, note=SECRET)
    local("create", "other", "--spec", "*geom:Point")
    other = {"source": {"type": "other", "consumer_timeout": 1}}
    local("put", "other", "a", "POINT (1 2)")
    copy_once(local, **other)
    assert len(list(local.data.glob("*/jobs/*/"))) == 2 and holders(local)
    local("drop", "cars")
    assert len(list(local.data.glob("*/jobs/*/"))) == 1 and not holders(local)
    assert copy_once(local, **other).records == []


def test_so_it_does_on_kafka(remote, topics):
    shelf = f"{remote.env['GEOWAKE_CATALOG']}-jobs"
    remote("create", "other", "--spec", "*geom:Point")
    copy_once(remote, source={"type": "other", "consumer_timeout": 1})
    others = topics.kept(shelf)
    begin(remote)
    assert len(topics.kept(shelf)) == len(others) + 2
    remote.another()("drop", "cars")
    assert topics.kept(shelf) == others != {}


def test_old_checkpoints_do_not_pile_up(local):
    create(local)
    for _ in range(4):
        copy_once(local)
    with closing(sqlite3.connect(saved_file(local, ".sqlite"))) as db:
        assert db.execute("SELECT count(*) FROM segments").fetchone() == (2,)


def as_version_1(file):
    """It lacks the print, which is 0 on the embedded log, and the last of six varints."""
    ends = [place for place, byte in enumerate(file) if byte < 0x80]
    return b"\1" + file[1 : ends[5] + 1] + file[ends[6] + 1 :]


def unpack(local, version):
    with tarfile.open(FIXTURES / f"version-{max(version, 2)}.tar.gz") as archive:
        archive.extractall(local.data.parent)
    local.env["GEOWAKE_CATALOG"] = "geowake-catalog"
    (file,) = local.data.glob(f"embedded/pipelines/job-{'?' * 16}")
    if version == 1:
        file.write_bytes(as_version_1(file.read_bytes()))
    return file


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_file_of_an_earlier_release_is_taken_over(local, version):
    file = unpack(local, version)
    assert_goes_on(local)
    assert not file.exists()


def test_erasing_from_such_a_file_before_that(local):
    unpack(local, 3)
    assert "pipelines" in holders(local)
    local("erase", "cars", "a")
    assert holders(local) == set()


class Feed:
    """A plain topic, and its group."""

    def __init__(self, topics, brokers):
        self.topics, self.topic = topics, topics.create("fixes")
        self.source = {"topic": self.topic, "group": self.topic, "brokers": brokers}
        self.job = counter(**self.source)

    def send(self, *fixes):
        self.topics.send(self.topic, [{"dtg": time_of(each), "note": "x"} for each in fixes], "a")

    def states(self):
        names = self.topics.admin.list_topics().topics
        (name,) = [each for each in names if each.startswith(f"geowake-state-{self.topic}")]
        return name

    def commit(self, *offset_and_note):
        consumer = self.topics.consumer(self.topic)
        place = TopicPartition(self.topic, 0, *offset_and_note)
        consumer.commit(offsets=[place], asynchronous=False)
        consumer.close()


@pytest.fixture
def feed(topics, brokers):
    feed = Feed(topics, brokers)
    feed.send(0, 61, 62)
    return feed


def test_a_group_whose_offsets_have_expired_keeps_its_state(remote, feed):
    assert count_and_stop(remote, feed.job) == [1]
    feed.topics.admin.delete_consumer_groups([feed.topic])[feed.topic].result()
    feed.send(63, 125)
    assert count_and_stop(remote.another(), feed.job) == [3]


def test_a_group_that_is_reset_goes_on_from_there(local, feed):
    definition = job(consumer_timeout=1, **feed.source)
    assert minutes(run(local, definition).records) == [0, 1, 2]
    feed.commit(2)
    assert minutes(run(local, definition).records) == [2]


def test_machines_with_embedded_logs_hand_state_over_by_the_group(local, feed):
    assert count_and_stop(local, feed.job) == [1]
    feed.send(63, 125)
    assert count_and_stop(local.another(), feed.job) == [3]
    feed.send(126, 190)
    assert count_and_stop(local, feed.job) == [2]
    assert len(feed.topics.kept(feed.states())) == 2  # One checkpoint, and its state.


def test_a_store_on_kafka_takes_that_state_over_and_copies_none(local, remote, feed):
    assert count_and_stop(local, feed.job) == [1]
    feed.send(63, 125)
    assert count_and_stop(remote, feed.job) == [3]
    assert feed.topics.kept(feed.states()) == {}


def test_a_member_that_cannot_reach_the_groups_state_is_refused(local, remote, feed):
    assert count_and_stop(remote, feed.job) == [1]
    said = run(local, feed.job, status=1).stderr
    assert "was saved with a state that is gone, or out of this process's reach" in said
    feed.send(63, 125)
    assert count_and_stop(remote, feed.job) == [3]


def test_the_state_topic_of_an_earlier_release_is_taken_over(local, remote, feed):
    count_and_stop(local.another(), feed.job)  # It makes the topic, whose name has a hash.
    states = feed.states()
    feed.topics.delete(states)
    feed.topics.create_exactly(states)
    saved = json.loads((FIXTURES / "group.json").read_text())
    feed.topics.send(states, [b"the note names offset 1"], "filler")
    for key, piece in saved["pieces"].items():
        feed.topics.send(states, [bytes.fromhex(piece)], key)
    feed.commit(3, saved["note"].split(" @")[0])
    feed.send(63, 125)
    assert count_and_stop(remote, feed.job) == [3]
    assert {key: value for _, key, value in feed.topics.read(states)}[key.encode()] is None
