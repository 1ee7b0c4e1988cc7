"""The webhook sink, against a server of the test's own."""

import json
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.certificates import make_certificates
from support.pipelines import example, piped, run, save
from support.programs import PROGRAM_DIR
from support.running import Running

RECORDS = [{"n": 1}, {"n": 2}]


class Receiver(BaseHTTPRequestHandler):
    """Gives the server's `answers` in turn, and then 204. None hangs up."""

    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.headers = self.headers
        if answer := self.server.answers.pop(0) if self.server.answers else 204:
            self.send_response(answer)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(geowake):
    geowake.env["no_proxy"] = "*"
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.bodies, server.answers = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/hunter2"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def post(geowake, server, answers, status=0, **fields):
    server.answers = answers
    definition = piped(sinks={"webhook": server.url, **fields}, dead_letters={"file": "-"})
    result = run(geowake, definition, RECORDS, status)
    assert "hunter2" not in result.stderr + result.stdout
    return result


def test_a_passing_failure_is_retried_in_order(geowake, server):
    assert post(geowake, server, [503, None, 200, 429]).records == []
    assert [body["n"] for body in server.bodies] == [1, 1, 1, 2, 2]


def test_a_refused_record_goes_to_the_dead_letters(geowake, server):
    (letter,) = post(geowake, server, [422]).records
    assert (letter["offset"], server.bodies) == (1, RECORDS)
    assert "HTTP status 422" in letter["reason"]


@pytest.mark.parametrize("answer", [307, 401, 404])
def test_an_answer_that_every_record_would_get_ends_the_pipeline(geowake, server, answer):
    result = post(geowake, server, [answer], status=1)
    assert f"HTTP status {answer}" in result.stderr
    assert (result.records, server.bodies) == ([], RECORDS[:1])


def use_https(server, folder):
    make_certificates(folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server-chain.pem", folder / "server.key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url = server.url.replace("http", "https")


def test_https_needs_a_trusted_certificate(geowake, server, tmp_path):
    use_https(server, tmp_path)
    assert "certificate" in post(geowake, server, [], status=1).stderr
    assert server.bodies == []
    post(geowake, server, [], trust="root.pem", format="geojson")
    assert [body["properties"] for body in server.bodies] == RECORDS
    assert server.headers["Content-Type"] == "application/geo+json"


def test_a_trust_file_takes_the_place_of_the_systems_authorities(geowake, server, tmp_path):
    use_https(server, tmp_path)
    system = tmp_path / "system"
    system.mkdir()
    shutil.copy(tmp_path / "root.pem", system / "ca-certificates.crt")
    subprocess.run(["openssl", "rehash", system], check=True)
    # Only the pipeline sees the folder in the system's place.
    mount = 'mount --bind "$0" /etc/ssl/certs && exec "$@"'
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, system]
    if subprocess.run([*private, "true"]).returncode:
        pytest.skip("a process cannot have mounts of its own here")

    def post_trusting(**fields):
        path = save(geowake, piped(sinks={"webhook": server.url, **fields}))
        command = [*private, PROGRAM_DIR / "geowake", "run", path]
        return subprocess.run(command, env=geowake.env, input=b'{"n": 1}', capture_output=True)

    refused = post_trusting(trust="stranger.pem")
    assert server.bodies == []
    assert b"certificate" in refused.stderr
    post_trusting().check_returncode()
    assert server.bodies == [{"n": 1}]


def test_the_example_outlasts_its_retries(geowake, server):
    geowake("create", "fleet", "--spec", "speed:Double,*geom:Point")
    for name, speed in [("slow", 50), ("fast", 120)]:
        geowake("put", "fleet", name, "POINT (1 2)", f"speed={speed}")
    geowake.env.update(ALERT_URL=server.url, ALERT_TOKEN="Bearer secret")
    definition = example("outbound-webhook")
    definition["sinks"][0]["retries"] = 1
    server.answers = [500, 500]
    with Running(geowake, definition) as running:
        running.wait_until(lambda: len(server.bodies) == 3)
        running.stop()
        assert "trying again from the last checkpoint" in running.err.read_text()
    definition["source"]["consumer_timeout"] = 1
    run(geowake, definition)
    assert [body["fid"] for body in server.bodies] == ["fast"] * 3
    assert server.headers["Authorization"] == "Bearer secret"
