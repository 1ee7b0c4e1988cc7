"""SIGHUP, which a closed terminal and the rotation of logs both send."""

import signal
import subprocess
from configparser import ConfigParser

import pytest
from support.programs import SOURCE_DIR
from support.server import DEADLINE_S, Server, wait_until


def test_the_server_goes_on_and_opens_its_access_log_again(geowake, tmp_path):
    folder, moved = tmp_path / "logs", tmp_path / "moved"
    folder.mkdir()
    with Server(geowake, "--access-log", folder / "access") as server:
        folder.rename(moved)
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "cannot write" in server.messages() or server.process.poll() is not None)
        server.get("/conformance")
        wait_until(lambda: "/conformance" in (moved / "access").read_text())

        folder.mkdir()
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: server.get("/api") and logs(folder / "access", "/api"))


def logs(path, words):
    return path.exists() and words in path.read_text()


@pytest.mark.parametrize("options", [[], ["--access-log", "none"]])
def test_a_server_with_no_file_for_its_log_goes_on(geowake, options):
    with Server(geowake, *options) as server:
        server.process.send_signal(signal.SIGHUP)
        with pytest.raises(subprocess.TimeoutExpired):
            server.process.wait(0.5)
        server.get("/collections")


def test_another_command_ends_in_good_order(ships):
    with ships.start("listen", "ships", stderr=subprocess.PIPE) as listener:
        try:
            assert any(line.startswith("Listening") for line in listener.stderr)
            listener.send_signal(signal.SIGHUP)
            assert listener.wait(DEADLINE_S) == 0
        finally:
            listener.kill()


def test_the_service_is_restarted_unless_its_options_are_wrong(geowake):
    unit = ConfigParser(interpolation=None)
    unit.read(SOURCE_DIR / "tools/package/debian/geowake.service")
    assert unit["Service"]["Restart"] == "always"
    geowake("serve", "--no-such-option", status=int(unit["Service"]["RestartPreventExitStatus"]))
