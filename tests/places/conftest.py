import socket
import threading
from http.server import HTTPServer

import pytest
from faults.machines import Machine
from pipelines.test_webhook import Receiver
from support.server import DEADLINE_S


@pytest.fixture
def local(tmp_path):
    return Machine(tmp_path / "data")


@pytest.fixture
def remote(on_kafka, tmp_path):
    """A member that dies is missed as soon as a broker allows."""
    settings = tmp_path / "kafka.properties"
    settings.write_text("session.timeout.ms=6000\nheartbeat.interval.ms=300\n")
    machine = Machine(on_kafka.data)
    machine.env = on_kafka.env | {"GEOWAKE_KAFKA_CONFIG": str(settings)}
    return machine


class PathReceiver(Receiver):
    """Notes the path, for the judge too."""

    def do_POST(self):
        self.server.path = self.path
        self.server.paths.append(self.path)
        super().do_POST()


class SerialServer(HTTPServer):
    def await_idle(self):
        """A request can outlive the process that sent it."""
        with socket.create_connection(self.server_address, DEADLINE_S) as last:
            last.shutdown(socket.SHUT_WR)
            assert last.recv(1) == b""


@pytest.fixture
def receiver(local):
    local.env["no_proxy"] = "*"
    with SerialServer(("127.0.0.1", 0), PathReceiver) as server:
        server.bodies, server.keys, server.answers, server.paths = [], [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()
