"""A broker as a provider runs it: TLS, passwords, tokens, ACLs and a policy for topics."""

import subprocess
import uuid
from pathlib import Path

import confluent_kafka
from confluent_kafka.admin import (
    AclBinding,
    AclPermissionType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from support.brokers import Broker, class_path
from support.certificates import STORE_PASSWORD, make_certificates
from support.pipelines import piped, run
from support.ports import reserve_addresses
from support.programs import Geowake
from support.topics import Topics

JAVA_SOURCES = Path(__file__).parent / "java"
PASSWORD = "right-secret"
MODULES = "org.apache.kafka.common.security"
SETTINGS = """
listeners=PLAINTEXT://{plain},CONTROLLER://{controller},SASL_SSL://{sasl},SSL://{tls}
controller.quorum.voters=1@{controller}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL
ssl.keystore.type=PKCS12
ssl.keystore.location={folder}/server.p12
ssl.keystore.password={store_password}
ssl.truststore.type=PEM
ssl.truststore.location={folder}/root.pem
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
{own}.plain.sasl.jaas.config={module}.plain.PlainLoginModule required user_fleet="{password}";
{own}.scram-sha-256.sasl.jaas.config={module}.scram.ScramLoginModule required;
{own}.scram-sha-512.sasl.jaas.config={module}.scram.ScramLoginModule required;
{own}.oauthbearer.sasl.jaas.config={module}.oauthbearer.OAuthBearerLoginModule required \
    unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";
{own}.oauthbearer.sasl.server.callback.handler.class=TokenChecker
{own}.oauthbearer.connections.max.reauth.ms=3600000
create.topic.policy.class.name=TopicPolicy
alter.config.policy.class.name=TopicPolicy
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
super.users=User:ANONYMOUS
"""


class SecureBroker(Broker):
    """`sasl` and `tls` are its other addresses. Its folder has the files of make_certificates."""

    def __init__(self, folder):
        plain, controller, self.sasl, self.tls = reserve_addresses(4)
        settings = SETTINGS.format(
            plain=plain,
            controller=controller,
            sasl=self.sasl,
            tls=self.tls,
            folder=folder,
            password=PASSWORD,
            store_password=STORE_PASSWORD,
            module=MODULES,
            own="listener.name.sasl_ssl",
        )
        super().__init__(folder, plain, settings)
        make_certificates(folder)
        self.java_path = f"{class_path()}:{folder / 'classes'}"
        options = ["-Xlint:all,-path,-classfile", "-Werror", "-proc:none", "-cp", self.java_path]
        sources = JAVA_SOURCES.glob("*.java")
        subprocess.run(["javac", *options, "-d", folder / "classes", *sources], check=True)

    def __enter__(self):
        self.start()
        try:
            self.topics = Topics(self.address)
            for mechanism in ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512:
                info = ScramCredentialInfo(mechanism, 4096)
                user = UserScramCredentialUpsertion("fleet", info, PASSWORD.encode(), b"salt")
                self.topics.add_login(user)
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def allow_only(self, resource, user, *operations):
        """`resource` is a type, a name and a kind of pattern, and has no other ACLs."""
        rights = [
            AclBinding(*resource, f"User:{user}", "*", each, AclPermissionType.ALLOW)
            for each in operations
        ]
        self.topics.add_acls(rights)

    def password_login(self):
        return (
            f"bootstrap.servers={self.sasl}\nsecurity.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n"
            f"sasl.username=fleet\nsasl.password={PASSWORD}\n"
            f"ssl.ca.location={self.folder}/root.pem\n"
        )


def configured(folder, properties):
    """The command line, on an empty store that it reaches by these properties alone."""
    geowake = Geowake(folder / "data")
    path = folder / f"{uuid.uuid4().hex}.properties"
    path.write_text(properties)
    geowake.env |= {"GEOWAKE_KAFKA_CONFIG": str(path), "no_proxy": "*"}
    return geowake


def use_new_librdkafka(geowake, folder):
    (library,) = Path(confluent_kafka.__file__).parents[1].glob("confluent_kafka.libs/librdkafka*")
    (folder / "librdkafka.so.1").symlink_to(library)
    geowake.env["LD_LIBRARY_PATH"] = f"{folder}:{library.parent}"


def check_store(geowake):
    """Gives what the commands said."""
    said = geowake("create", "cars", "--spec", "*geom:Point").stderr
    said += geowake("put", "cars", "a", "POINT (1 2)").stderr
    found = geowake("query", "cars")
    assert found.stdout.splitlines()[1:] == ["a,POINT (1 2)"]
    return said + found.stderr


def check_round_trip(geowake, settings):
    topic = f"{geowake.env['GEOWAKE_CATALOG']}-plain"
    run(geowake, piped(sinks={"topic": topic, **settings}), [{"n": 1}])
    source = {"topic": topic, "group": topic, "consumer_timeout": 1, **settings}
    assert run(geowake, piped(source=source)).records == [{"n": 1}]
