"""Runs `geowake serve` on a free port of loopback."""

import subprocess
import tempfile
import time

import requests

DEADLINE_S = 60


def wait_until(condition):
    """Returns the first true result of `condition`."""
    deadline = time.monotonic() + DEADLINE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


class Server:
    """`with Server(geowake, "--max-page", 5) as server: server.get("/collections").json()`"""

    def __init__(self, geowake, *options, listen="127.0.0.1:0"):
        self.listen = listen
        self.geowake = geowake
        self.options = options
        self.session = requests.Session()
        self.session.trust_env = False

    def __enter__(self):
        self.stderr = tempfile.NamedTemporaryFile("a")
        words = ["serve", "--listen", self.listen, *self.options]
        self.process = self.geowake.start(*words, stdout=subprocess.PIPE, stderr=self.stderr)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.messages()
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            self.process.kill()
            self.process.stdout.close()
            self.session.close()
            self.stderr.close()

    def stop(self):
        """Checks that the server ends in good order."""
        self.process.terminate()
        assert self.process.wait(DEADLINE_S) == 0, self.messages()

    def kill(self):
        """Ends it as a crash would. Nothing is then checked of its end."""
        self.process.kill()
        self.process.wait(DEADLINE_S)
        self.process.returncode = 0

    def messages(self):
        """All that the server has written to standard error."""
        with open(self.stderr.name) as file:
            return file.read()

    def request(self, method, path, status=None, **options):
        """Checks that the status is the one given, or else a success."""
        url = path if "://" in path else self.url + path
        response = self.session.request(method, url, timeout=DEADLINE_S, **options)
        assert response.status_code == status if status else response.ok, response.text
        return response

    def get(self, path, status=None, **options):
        return self.request("GET", path, status, **options)

    def post(self, path, status=None, **options):
        return self.request("POST", path, status, **options)
