"""Kafka brokers of a test's own, on loopback."""

import contextlib
import os
import shutil
import signal
import subprocess

from support.ports import reserve_addresses
from support.programs import SOURCE_DIR

SCRIPT = SOURCE_DIR / "tools/kafka/broker"


def class_path():
    return subprocess.check_output([SCRIPT, "classpath"], text=True).strip()


class Broker:
    """`address` is that of its PLAINTEXT listener, which `settings` must name."""

    def __init__(self, folder, address, settings):
        self.folder = folder
        self.address = address
        folder.mkdir(exist_ok=True)
        shutil.copy(SCRIPT.with_name("quick.options"), folder / "java.options")
        (folder / "more.properties").write_text(
            f"log.cleaner.dedupe.buffer.size={8 << 20}\n{settings}"
        )

    def start(self):
        port = self.address.split(":")[1]
        subprocess.run([SCRIPT, "start", self.folder, port], check=True)

    def stop(self):
        subprocess.run([SCRIPT, "stop", self.folder], check=True)

    def pid(self):
        return int((self.folder / "pid").read_text())

    def send_signal(self, number):
        os.kill(self.pid(), number)

    def kill(self):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            self.send_signal(signal.SIGKILL)
        (self.folder / "pid").unlink(missing_ok=True)


def plain_broker(folder, settings=""):
    """One node with the usual settings, for a test that stops it. It is not started yet."""
    address, controller = reserve_addresses(2)
    listeners = f"listeners=PLAINTEXT://{address},CONTROLLER://{controller}\n"
    voters = f"controller.quorum.voters=1@{controller}\n"
    return Broker(folder, address, listeners + voters + settings)
