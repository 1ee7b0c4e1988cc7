"""Pipelines whose account may not use transactions, or may not read a topic's limit."""

import pytest
from confluent_kafka.admin import AclOperation, ResourcePatternType, ResourceType
from support.pipelines import piped, rows, run
from support.secure_broker import configured

NOTICE = "may be written"


@pytest.fixture
def store(broker, tmp_path):
    geowake = configured(tmp_path, broker.password_login())
    geowake("create", "notes", "--spec", "text:String", "--partitions", "1")
    return geowake


def copy(geowake, *sinks):
    source = {"type": "notes", "consumer_timeout": 1}
    return run(geowake, piped(source=source, sinks=list(sinks), dead_letters={"file": "-"}))


@pytest.mark.parametrize("user", ["fleet", "another"])
def test_without_the_right_to_transactions_it_goes_on_with_a_notice(broker, store, user):
    ids = ResourceType.TRANSACTIONAL_ID, store.env["GEOWAKE_CATALOG"], ResourcePatternType.PREFIXED
    broker.allow_only(ids, user, AclOperation.WRITE)
    topic = broker.topics.create(f"out-{user}")
    for name in "ab":
        store("put", "notes", name, "text=x")
        said = copy(store, {"topic": topic}, {"type": "copy", "spec": "text:String"}).stderr
        assert (NOTICE in said) == (user != "fleet")
    assert [each["fid"] for each in broker.topics.values(topic)] == ["a", "b"]
    assert len(rows(store, "copy", command="history")) == 2


def test_a_record_over_a_hidden_limit_fails_no_other(broker, store):
    topic = broker.topics.create("hidden", config={"max.message.bytes": "100000"})
    resource = ResourceType.TOPIC, topic, ResourcePatternType.LITERAL
    broker.allow_only(resource, "fleet", AclOperation.WRITE)
    for name, size in ("a", 10), ("b", 110000), ("c", 50000):
        store("put", "notes", name, f"text={'x' * size}")
    result = copy(store, {"topic": topic})
    assert [letter["key"] for letter in result.records] == ["b"] and NOTICE not in result.stderr
    assert [each["fid"] for each in broker.topics.values(topic)] == ["a", "c"]


def test_a_sink_with_settings_of_its_own_gets_a_notice(broker, store):
    topic = broker.topics.create("apart")
    store("put", "notes", "a", "text=x")
    assert NOTICE in copy(store, {"topic": topic, "brokers": broker.address}).stderr
    assert len(broker.topics.values(topic)) == 1
