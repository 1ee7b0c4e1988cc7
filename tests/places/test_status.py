"""A job's faults show in its status, and a run that loses records fails."""

import pytest
from places.jobs import copy_once, create, drive, job, minutes
from support.pipelines import piped, run, save
from support.server import Server, wait_until
from support.topics import topic_of


@pytest.mark.parametrize("answer", [503, 404])
def test_a_webhook_that_fails_is_a_fault_until_it_works(local, receiver, answer):
    taken = []
    receiver.judge = lambda _: answer
    create(local)
    drive(local, *range(10))
    sinks = [{"type": "copies", "spec": "dtg:Date"}, {"webhook": receiver.url}]
    with Server(local, "--run", save(local, job(sinks=sinks))) as server:
        (fault,) = wait_until(lambda: server.get("/pipelines/job").json()["faults"])
        assert fault["name"] == "sinks[1]" and f"status {answer}" in fault["message"]
        assert fault["since"]
        assert 'geowake_pipeline_faults{pipeline="job"} 1' in server.get("/metrics").text
        assert server.get("/ready").json() == {"status": "degraded", "faults": 1}
        wait_until(lambda: len(local.rows("history", "copies")) == 10)
        receiver.judge = lambda body: taken.append(body) or 204
        wait_until(lambda: server.get("/ready").json() == {"status": "ok"})
        wait_until(lambda: len(taken) == 10)
    assert minutes(taken) == minutes(local.rows("history", "copies")) == list(range(10))


def test_a_server_whose_pipeline_has_failed_is_not_ready(local):
    create(local)
    drive(local, 1)
    with Server(local, "--run", save(local, job(sinks={"file": "/dev/full"}))) as server:
        wait_until(lambda: server.get("/pipelines/job").json()["state"] == "failed")
        assert "a pipeline has failed" in server.get("/ready", status=503).text
        assert "geowake_ready 0" in server.get("/metrics").text


def test_a_bad_record_with_no_dead_letters_fails_the_run(local):
    records = [{"n": 1}, "{", {"n": 2}]
    result = run(local, piped(), records, status=1)
    assert result.records == [{"n": 1}, {"n": 2}]
    assert "test: fault: lost records: bad records were left out" in result.stderr
    assert "fault" not in run(local, piped(dead_letters={"file": "dead"}), records).stderr


def test_retention_that_overtakes_a_topics_reader_fails_the_run(local, topics, brokers):
    topic = topics.create("t")
    definition = job(topic=topic, group=topic, brokers=brokers, consumer_timeout=1)
    topics.send(topic, [0, 1])
    topics.drop_before(topic, 1)
    assert run(local, definition).records == [1]
    topics.send(topic, [2, 3])
    topics.drop_before(topic, 3)
    result = run(local, definition, status=1)
    assert result.records == [3] and "fault: lost records: retention removed" in result.stderr
    assert run(local, definition).records == []


def test_retention_that_overtakes_a_types_reader_fails_the_run(remote, topics):
    remote("create", "cars", "--spec", "dtg:Date,note:String,*geom:Point", "--partitions", 1)
    drive(remote, 1)
    copy_once(remote)
    drive(remote, 2, 3)
    topics.drop_before(topic_of(remote, "cars"), 2)
    result = copy_once(remote.another(), status=1)
    assert minutes(result.records) == [3] and "fault: lost records: retention" in result.stderr
    assert minutes(copy_once(remote.another(), name="newcomer").records) == [3]
