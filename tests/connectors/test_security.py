"""TLS, passwords, client certificates and outages, on a broker of these tests' own."""

import ctypes
import re
import subprocess

import pytest
from support.certificates import STORE_PASSWORD
from support.pipelines import example, piped, rows, run
from support.programs import PROGRAM_DIR, Geowake
from support.running import Running
from support.secure_broker import PASSWORD, check_round_trip, use_new_librdkafka


def connection(broker, address, **security):
    security = {"trust": "root.pem", **security}
    for field in "trust", "certificate":
        if security.get(field):
            security[field] = str(broker.folder / security[field])
    return {"brokers": address, "security": security}


def login(broker, password=PASSWORD, **security):
    return connection(broker, broker.sasl, username="fleet", password=password, **security)


def certified(broker, name="client", password=STORE_PASSWORD, **security):
    return connection(
        broker, broker.tls, certificate=f"{name}.p12", certificate_password=password, **security
    )


def refusal(geowake, settings):
    error = run(geowake, piped(source={"topic": "t", **settings}), status=1).stderr
    assert "-secret" not in error
    return error


def test_a_password_from_a_file_and_a_chain_of_trust(geowake, broker, tmp_path):
    (tmp_path / "password").write_text(f"{PASSWORD}\r\n")
    chain = [(broker.folder / f"{name}.pem").read_text() for name in ("stranger", "middle", "root")]
    (tmp_path / "chain.pem").write_text("".join(chain))
    check_round_trip(geowake, login(broker, {"file": "password"}, trust=tmp_path / "chain.pem"))


def test_the_example_with_a_password_from_the_environment(geowake, broker):
    definition = broker.topics.own(example("inbound-secure"))
    definition["source"] |= {"brokers": broker.sasl, "consumer_timeout": 1}
    definition["source"]["security"]["trust"] = str(broker.folder / "root.pem")
    geometry = {"type": "Point", "coordinates": [1, 2]}
    feature = {"type": "Feature", "id": "a", "geometry": geometry, "properties": {"name": "Ada"}}
    broker.topics.send(broker.topics.create("partner-features"), [feature])
    geowake.env["PARTNER_PASSWORD"] = PASSWORD
    run(geowake, definition)
    assert rows(geowake, "partner") == ["a,Ada,POINT (1 2)"]


def test_a_client_certificate_is_sent_with_its_chain(geowake, broker):
    check_round_trip(geowake, certified(broker))


def test_a_new_librdkafka_sends_the_certificate_s_own_chain(geowake, broker, tmp_path):
    use_new_librdkafka(geowake, tmp_path)
    check_round_trip(geowake, certified(broker))


@pytest.mark.parametrize("mechanism", ["SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_scram_with_a_new_librdkafka(geowake, broker, tmp_path, mechanism):
    use_new_librdkafka(geowake, tmp_path)
    check_round_trip(geowake, login(broker, mechanism=mechanism))
    error = refusal(geowake, login(broker, "wrong-secret", mechanism=mechanism))
    assert "refused the user name or password" in error and "2.6.1" not in error


def test_scram_with_the_systems_librdkafka_works_or_names_the_true_cause(geowake, broker):
    loaded = subprocess.check_output(["ldd", PROGRAM_DIR / "geowake"], text=True)
    if ctypes.CDLL(re.search(r"/\S*librdkafka\S*", loaded)[0]).rd_kafka_version() >= 0x02060100:
        check_round_trip(geowake, login(broker, mechanism="SCRAM-SHA-256"))
    else:
        assert "use 2.6.1 or later" in refusal(geowake, login(broker, mechanism="SCRAM-SHA-256"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (lambda b: login(b, "wrong-secret"), "refused the user name or password"),
        (lambda b: login(b, trust="stranger.pem"), "the broker's certificate is not trusted"),
        (lambda b: login(b, trust=None), "the broker's certificate is not trusted"),
        (
            lambda b: {**login(b), "brokers": b.sasl.replace("127.0.0.1", "localhost")},
            "the broker's certificate is not trusted",
        ),
        (lambda b: connection(b, b.tls), "the broker wants a client certificate that it trusts"),
        (
            lambda b: certified(b, "stranger"),
            "the broker wants a client certificate that it trusts",
        ),
        (lambda b: certified(b, password="wrong-secret"), "is its password right?"),
    ],
)
def test_a_refusal_says_why(geowake, broker, settings, message):
    assert message in refusal(geowake, settings(broker))


def test_only_the_store_s_own_cluster_gets_its_credentials(broker, tmp_path):
    geowake = Geowake(tmp_path / "data", broker.sasl)
    (tmp_path / "client.properties").write_text(
        "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.username=fleet\n"
        f"sasl.password={PASSWORD}\nssl.ca.location={broker.folder}/root.pem\n"
    )
    geowake.env["GEOWAKE_KAFKA_CONFIG"] = str(tmp_path / "client.properties")
    check_round_trip(geowake, {})
    assert "cannot connect" in refusal(geowake, {"brokers": broker.sasl})


def test_a_connector_outlasts_an_outage(geowake, broker):
    topic = broker.topics.create("outage")
    broker.topics.send(topic, [1])
    with Running(geowake, piped(source={"topic": topic, **login(broker)})) as running:
        assert running.take() == [1]
        broker.stop()
        running.wait_until(lambda: "trying again" in running.err.read_text())
        broker.start()
        broker.topics.send(topic, [2])
        running.wait_until(lambda: 2 in running.lines())
        running.stop()
