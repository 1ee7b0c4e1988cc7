"""Accounts that have only the ACLs that the manual asks for, under Kafka's own authorizer."""

from datetime import UTC, datetime

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)
from faults.machines import VALUE, Listener, Machine, compact, run_pipeline
from support.brokers import Broker
from support.ports import reserve_addresses
from support.server import DEADLINE_S, wait_until
from support.topics import Topics

READ = ("READ", "DESCRIBE")
RIGHTS = {
    "reader": READ,
    "writer": (*READ, "WRITE"),
    "definer": (*READ, "WRITE", "CREATE", "DELETE", "DESCRIBE_CONFIGS", "ALTER_CONFIGS"),
}


@pytest.fixture(scope="module")
def addresses(brokers, tmp_path_factory):
    """That of the superuser, and that for logins."""
    open_to_all, logins, controller = reserve_addresses(3)
    users = " ".join(f'user_{name}="secret"' for name in RIGHTS)
    settings = f"""\
listeners=PLAINTEXT://{open_to_all},SASL_PLAINTEXT://{logins},CONTROLLER://{controller}
controller.quorum.voters=1@{controller}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_plaintext.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required {users};
"""
    broker = Broker(tmp_path_factory.mktemp("broker"), open_to_all, settings)
    try:
        broker.start()
        prefix = (ResourceType.TOPIC, "test-", ResourcePatternType.PREFIXED)
        acls = [
            AclBinding(*prefix, f"User:{name}", "*", AclOperation[each], AclPermissionType.ALLOW)
            for name, rights in RIGHTS.items()
            for each in rights
        ]
        Topics(open_to_all).add_acls(acls)
        yield open_to_all, logins
    finally:
        broker.kill()


@pytest.fixture
def machine(tmp_path, addresses):
    return Machine(tmp_path / "data", addresses[0])


@pytest.fixture
def account(machine, addresses, tmp_path):
    def log_in(name):
        config = tmp_path / f"{name}.properties"
        config.write_text(
            "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
            f"sasl.username={name}\nsasl.password=secret\n"
        )
        return machine.another(GEOWAKE_BROKERS=addresses[1], GEOWAKE_KAFKA_CONFIG=str(config))

    return log_in


def test_the_documented_acls_are_enough(account):
    definer, writer, reader = map(account, ("definer", "writer", "reader"))
    definer.create("--partitions", 2)
    definer("alter", "cars", "--retention", "1d")
    with Listener(reader) as listener:
        writer.write("ab")
        writer("clear", "cars")
        writer("put", "cars", "c", "POINT (1 1)")
        writer("put", "cars", "d", "POINT (1 1)")
        writer("delete", "cars", "d")
        listener.hear("abd", "removed")
    assert reader.ids() == reader.ids("--at", "now") == ["c"]
    assert reader.versions() == run_pipeline(reader) == list("abcd")
    for words in (("types",), ("status",), ("verify",), ("backup", reader.data / "copy")):
        assert "authoriz" not in reader(*words).stderr
    assert "authoriz" in reader("put", "cars", "e", "POINT (1 1)", status=1).stderr
    definer("drop", "cars", "--yes")


def test_a_reader_learns_of_compaction_without_the_topics_settings(machine, account):
    topic = machine.create()
    machine.write("ab", 1)
    behind = account("reader")
    assert behind.ids() == ["a", "b"]
    machine.write("c", 1)
    then = datetime.now(UTC).isoformat()
    machine.write("c", 2)
    machine("delete", "cars", "a")
    compact(machine, topic, gone={b"a"})
    for reader in (machine, behind, account("reader")):
        assert "earliest time held" in reader("query", "cars", "--at", then, status=1).stderr
        assert reader.ids() == machine.ids()


def transact(machine, topic, outcomes):
    brokers = machine.env["GEOWAKE_BROKERS"]
    producer = Producer({"bootstrap.servers": brokers, "transactional.id": topic})
    producer.init_transactions(DEADLINE_S)
    for name, commits in outcomes:
        producer.begin_transaction()
        producer.produce(topic, VALUE, name)
        assert producer.flush(DEADLINE_S) == 0
        (producer.commit_transaction if commits else producer.abort_transaction)(DEADLINE_S)


def test_transactions_are_not_taken_for_compaction(machine, account):
    topic = machine.create()
    outcomes = [(f"car{i:02}", i % 3 == 1) for i in range(12)]
    transact(machine, topic, outcomes)
    machine.write(["last"])
    committed = [name for name, commits in outcomes if commits] + ["last"]
    wait_until(lambda: machine.ids() == committed)
    reader = account("reader")
    assert reader.ids() == committed
    assert reader.ids("--at", "-1h") == []
    assert "Kafka" not in reader("verify", "cars").stdout

    transact(machine, topic, [("again", True)] * 3 + [("gone", True)])
    machine("delete", "cars", "gone")
    compact(machine, topic, gone={b"gone"})
    assert "earliest time" in account("reader")("query", "cars", "--at", "-1h", status=1).stderr
