"""Real GeoMesa, in one JVM for all tests, beside the command line on the same catalog."""

import json
import os
import subprocess
import time
import uuid

import pytest
from support.programs import SOURCE_DIR, Geowake

DEADLINE_S = 120


class Store:
    """One GeoMesa data store. Peer.java lists the actions."""

    def __init__(self, process, topics, parameters):
        self.process, self.topics = process, topics
        self.name = uuid.uuid4().hex
        self("open", parameters=parameters)

    def __call__(self, action, type_name=None, **fields):
        request = {"do": action, "store": self.name, "type": type_name or "", **fields}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert "error" not in answer, answer["error"]
        if action in ("create", "update", "remove"):
            self.topics.await_applied()
        return answer["result"]

    def await_state(self, type_name, expected):
        """Its consumer runs in the background, and tells nobody how far it is."""
        deadline = time.monotonic() + DEADLINE_S
        while (state := self("read", type_name)) != expected and time.monotonic() < deadline:
            time.sleep(0.05)
        assert state == expected


@pytest.fixture(scope="session")
def peer(brokers):
    with subprocess.Popen(
        [SOURCE_DIR / "tests/geomesa/peer/run"],
        env={**os.environ, "JDK_JAVA_OPTIONS": "-XX:TieredStopAtLevel=1"},  # It starts faster.
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as process:
        yield process


@pytest.fixture
def geowake(tmp_path, brokers):
    return Geowake(tmp_path / "data", brokers)


@pytest.fixture
def geomesa(peer, brokers, topics, geowake):
    """Opens stores: writers of the given form, or else readers."""
    stores = []

    def open_store(writes=None, auths=None, partitions=1, reads_back=True):
        parameters = {
            "kafka.brokers": brokers,
            "kafka.catalog.topic": geowake.env["GEOWAKE_CATALOG"],
            "kafka.topic.partitions": partitions,
        }
        if writes:
            parameters |= {"kafka.serialization.type": writes, "kafka.consumer.count": 0}
        elif reads_back:
            parameters["kafka.consumer.read-back"] = "Inf"
        if auths:
            parameters["geomesa.security.auths"] = auths
        stores.append(Store(peer, topics, parameters))
        return stores[-1]

    yield open_store
    for store in stores:
        store("close")
