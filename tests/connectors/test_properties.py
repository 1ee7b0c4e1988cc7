"""Properties files as people have them for Java's client, on a real broker."""

import subprocess

import pytest
from support.certificates import STORE_PASSWORD
from support.pipelines import piped, run
from support.secure_broker import MODULES, PASSWORD, check_round_trip, check_store, configured

KEY_PASSWORD = "key-secret"
PEM_TRUST = "ssl.truststore.type=PEM\nssl.truststore.location={folder}/root.pem\n"
CERTIFIED = "bootstrap.servers={tls}\nsecurity.protocol=SSL\n"
LOGIN = "bootstrap.servers={sasl}\nsecurity.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n"
JAAS = "sasl.jaas.config={module}.plain.PlainLoginModule required "

FILES = {
    "one PEM file": CERTIFIED + PEM_TRUST + """
        ssl.keystore.type=PEM
        ssl.keystore.location={folder}/both.pem""",
    "one PEM file with an encrypted key": CERTIFIED + PEM_TRUST + """
        ssl.keystore.type=PEM
        ssl.keystore.location={folder}/locked-both.pem
        ssl.key.password={key_password}""",
    "continued lines": CERTIFIED + """
        ssl.keystore.type : PEM
        ssl.keystore.key {key}
        ssl.keystore.certificate.chain = {chain}
        ssl.truststore.type=PEM
        ssl.truststore.certificates={trusted}""",
    "an encrypted key on one line": CERTIFIED + PEM_TRUST + """
        ssl.keystore.type=PEM
        ssl.keystore.key={locked_key}
        ssl.keystore.certificate.chain={chain}
        ssl.key.password={key_password}""",
    "as Aiven has it": CERTIFIED + """
        ssl.protocol=TLS
        ssl.keystore.type=PKCS12
        ssl.keystore.location={folder}/old.p12
        ssl.keystore.password={store_password}
        ssl.key.password={store_password}
        ssl.truststore.type=JKS
        ssl.truststore.location={folder}/trust.jks
        ssl.truststore.password={store_password}""",
    "as MSK has it": CERTIFIED + """
        ssl.truststore.location={folder}/trust.jks
        ssl.keystore.location={folder}/client.jks
        ssl.keystore.password={store_password}
        ssl.key.password={key_password}""",
    "as Strimzi has it": CERTIFIED + """
        ssl.truststore.type=PKCS12
        ssl.truststore.location={folder}/trust.p12
        ssl.truststore.password={store_password}
        ssl.keystore.location={folder}/client.p12
        ssl.keystore.password={store_password}
        ssl.enabled.protocols=TLSv1.2,TLSv1.3
        ssl.cipher.suites=TLS_AES_256_GCM_SHA384,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384""",
    "as Confluent Cloud has it": LOGIN + PEM_TRUST + JAAS + """\\
            username='fleet' password='{password}';
        client.dns.lookup=use_all_dns_ips
        session.timeout.ms=45000
        acks=all
        schema.registry.url=https://127.0.0.1
        basic.auth.credentials.source=USER_INFO
        basic.auth.user.info=key:registry-secret""",
    "as Event Hubs has it": LOGIN + PEM_TRUST + JAAS + """\\
            username="fleet" \\
            password="{password}";
        metadata.max.age.ms=180000
        connections.max.idle.ms=180000
        metadata.max.idle.ms=180000
        max.request.size=1000000
        request.timeout.ms=60000
        delivery.timeout.ms=120000
        compression.type=none""",
}  # fmt: skip

COLLIDING = {
    "fetch.max.bytes": 10485760,
    "max.partition.fetch.bytes": 1024,
    "receive.message.max.bytes": 100000,
    "buffer.memory": 65536,
    "receive.buffer.bytes": -1,
    "send.buffer.bytes": -1,
    "connections.max.idle.ms": -1,
    "reconnect.backoff.ms": 2000,
    "retry.backoff.ms": 0,
    "linger.ms": 40000,
    "batch.size": 0,
    "heartbeat.interval.ms": 12000,
    "max.poll.interval.ms": 5000,
    "max.poll.records": 10,
    "enable.idempotence": True,
}


@pytest.fixture(scope="module")
def files(broker):
    folder = broker.folder

    def make(words):
        subprocess.run(words.split(), cwd=folder, check=True, capture_output=True)

    def text(*names):
        return "".join((folder / name).read_text() for name in names)

    make(
        "openssl pkcs8 -topk8 -in client.key -out locked.key -v1 PBE-SHA1-3DES"
        f" -passout pass:{KEY_PASSWORD}"
    )
    make(
        "openssl pkcs12 -export -legacy -in client-chain.pem -inkey client.key -out old.p12"
        f" -passout pass:{STORE_PASSWORD}"
    )
    for name, kind in ("trust.jks", "JKS"), ("trust.p12", "PKCS12"):
        make(
            f"keytool -importcert -noprompt -file root.pem -keystore {name} -storetype {kind}"
            f" -storepass {STORE_PASSWORD}"
        )
    make(
        f"keytool -importkeystore -srckeystore client.p12 -srcstorepass {STORE_PASSWORD}"
        " -srcalias 1 -destkeystore client.jks -deststoretype JKS"
        f" -deststorepass {STORE_PASSWORD} -destkeypass {KEY_PASSWORD}"
    )
    (folder / "both.pem").write_text(text("client.key", "client-chain.pem"))
    (folder / "locked-both.pem").write_text(text("client-chain.pem", "locked.key"))
    values = {
        "folder": folder,
        "tls": broker.tls,
        "sasl": broker.sasl,
        "module": MODULES,
        "password": PASSWORD,
        "store_password": STORE_PASSWORD,
        "key_password": KEY_PASSWORD,
        "key": text("client.key").strip().replace("\n", " \\\n    "),
        "chain": text("client-chain.pem").strip().replace("\n", "\\n\\\n"),
        "trusted": text("stranger.pem", "root.pem").strip().replace("\n", "\\n\\\r\n"),
        "locked_key": text("locked.key").replace("\n", "\\n"),
    }
    return {name: contents.format(**values) for name, contents in FILES.items()}


def java_client(broker, *paths):
    return subprocess.check_output(
        ["java", "-cp", broker.java_path, "JavaClient", *paths], text=True
    )


def test_java_s_client_connects_with_each_file(broker, files, tmp_path):
    for name, contents in files.items():
        (tmp_path / name).write_text(contents)
    java_client(broker, *(tmp_path / name for name in files))


@pytest.mark.parametrize("name", FILES)
def test_an_ordinary_file_works_without_a_word(files, tmp_path, name):
    assert "Kafka" not in check_store(configured(tmp_path, files[name]))


def test_every_setting_of_java_s_client_is_taken(broker, tmp_path):
    defaults = java_client(broker)
    assert "fetch.max.bytes=52428800" in defaults
    geowake = configured(tmp_path, defaults + broker.password_login())
    assert "auto.offset.reset does not apply" in check_store(geowake)
    check_round_trip(geowake, {})


def test_sizes_and_times_give_way_to_a_large_feature(broker, tmp_path):
    lines = "".join(f"{name}={value}\n" for name, value in COLLIDING.items())
    geowake = configured(tmp_path, broker.password_login() + lines)
    text = "x" * (12 << 20)
    geowake("create", "notes", "--spec", "text:String,*geom:Point")
    geowake("ingest", "notes", "-", stdin=f"id,text,lon,lat\na,{text},1,2\n")
    assert geowake("query", "notes").stdout.splitlines()[1:] == [f"a,{text},POINT (1 2),a"]


def test_a_connector_takes_the_same_settings_inline(geowake, broker, files):
    def one_line(name):
        return (broker.folder / name).read_text().replace("\n", "")

    kafka = {
        **COLLIDING,
        "acks": "all",
        "value.serializer": "org.apache.kafka.common.serialization.StringSerializer",
        "security.protocol": "SSL",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.key": one_line("locked.key"),
        "ssl.key.password": KEY_PASSWORD,
        "ssl.keystore.certificate.chain": one_line("client-chain.pem"),
        "ssl.truststore.certificates": {"file": str(broker.folder / "root.pem")},
    }
    check_round_trip(geowake, {"brokers": broker.tls, "kafka": kafka})
    weaker = {"topic": "t", "brokers": broker.tls, "kafka": {"acks": 1}}
    assert "does not apply" in run(geowake, piped(sinks=weaker), status=1).stderr


@pytest.mark.parametrize(
    ("name", "more", "message"),
    [
        ("one PEM file with an encrypted key", "ssl.key.password=", "is its password right?"),
        ("an encrypted key on one line", "ssl.key.password=bad-secret", "is its password right?"),
        ("as MSK has it", "ssl.key.password=bad-secret", "is its password right?"),
        ("as MSK has it", "ssl.truststore.password=bad-secret", "trust.jks: is its password"),
        ("as Strimzi has it", "ssl.truststore.password=bad-secret", "trust.p12: is its password"),
        ("as MSK has it", "ssl.truststore.location={folder}/none", "there is no such file"),
        ("as MSK has it", "ssl.truststore.location={cut}", "cut: it is damaged"),
        ("one PEM file", "ssl.keystore.location={folder}/client.pem", "a key and its certificate"),
        ("as MSK has it", "ssl.truststore.location={folder}/stranger.p12\n"
         f"ssl.truststore.password={STORE_PASSWORD}", "certificate is not trusted"),
    ],
)  # fmt: skip
def test_a_bad_store_says_why(broker, files, tmp_path, name, more, message):
    cut = tmp_path / "cut"
    cut.write_bytes((broker.folder / "trust.jks").read_bytes()[:100])
    geowake = configured(tmp_path, f"{files[name]}\n{more.format(folder=broker.folder, cut=cut)}")
    error = geowake("types", status=1).stderr
    assert message in error and "-secret" not in error
