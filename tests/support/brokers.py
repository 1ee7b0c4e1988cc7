"""Kafka brokers of a test's own, on loopback."""

import contextlib
import os
import signal
import socket
import subprocess

from support.programs import SOURCE_DIR

SCRIPT = SOURCE_DIR / "tools/kafka/broker"
# These tests are short, so a JVM that starts fast wins over one that runs fast.
JAVA_OPTIONS = "-Xmx384m -XX:+UseSerialGC -XX:TieredStopAtLevel=1"


def free_addresses(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in held]


def class_path():
    return subprocess.check_output([SCRIPT, "classpath"], text=True).strip()


class Broker:
    """`address` is that of its PLAINTEXT listener, which `settings` must name."""

    def __init__(self, folder, address, settings):
        self.folder = folder
        self.address = address
        folder.mkdir(exist_ok=True)
        (folder / "java.options").write_text(JAVA_OPTIONS)
        (folder / "more.properties").write_text(
            f"log.cleaner.dedupe.buffer.size={8 << 20}\n{settings}"
        )

    def start(self):
        port = self.address.split(":")[1]
        subprocess.run([SCRIPT, "start", self.folder, port], check=True)

    def stop(self):
        subprocess.run([SCRIPT, "stop", self.folder], check=True)

    def send_signal(self, number):
        os.kill(int((self.folder / "pid").read_text()), number)

    def kill(self):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            self.send_signal(signal.SIGKILL)
        (self.folder / "pid").unlink(missing_ok=True)
