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
    """Gives the server's `answers` in turn, and then what its `judge` says. None hangs up."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.answers.pop(0) if self.server.answers else self.server.judge(body)
        self.server.headers = self.headers
        self.server.keys.append(self.headers["Idempotency-Key"])
        self.server.bodies.append(body)
        if answer:
            self.send_response(answer)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(geowake):
    geowake.env["no_proxy"] = "*"
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.bodies, server.keys, server.answers = [], [], []
        server.judge = lambda _: 204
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
    first, second = server.keys[0], server.keys[-1]
    assert first != second and server.keys == [first] * 3 + [second] * 2


def test_a_refused_record_goes_to_the_dead_letters(geowake, server):
    (letter,) = post(geowake, server, [422]).records
    assert (letter["offset"], server.bodies) == (1, RECORDS)
    assert "HTTP status 422" in letter["reason"]


def test_the_answers_of_a_deploy_are_retried(geowake, server):
    result = post(geowake, server, [404, 401, 204, 307])
    assert [body["n"] for body in server.bodies] == [1, 1, 1, 2, 2]
    assert result.records == [] and "HTTP status 404; trying again" in result.stderr


def test_a_source_that_saves_no_place_fails_after_the_last_retry(geowake, server):
    server.judge = lambda _: 404
    result = post(geowake, server, [], status=1, retries=1)
    assert "HTTP status 404" in result.stderr
    assert (result.records, server.bodies) == ([], RECORDS[:1] * 2)


def test_a_record_that_is_never_accepted_can_be_given_up(geowake, server):
    server.judge = lambda body: 500 if body["n"] == 1 else 204
    (letter,) = post(geowake, server, [], give_up_after="100ms").records
    assert json.loads(letter["payload"]) == RECORDS[0] and "HTTP status 500" in letter["reason"]
    assert server.bodies[-1] == RECORDS[1]


def test_a_batch_is_halved_until_the_bad_record_is_alone(geowake, server):
    taken = []

    def judge(batch):
        if any(each["record"]["n"] == 13 for each in batch):
            return 422
        taken.extend(batch)
        return 204

    server.judge = judge
    definition = piped(sinks={"webhook": server.url, "batch": 8}, dead_letters={"file": "-"})
    (letter,) = run(geowake, definition, [{"n": n} for n in range(40)]).records
    assert json.loads(letter["payload"]) == {"n": 13}
    assert [each["record"]["n"] for each in taken] == [n for n in range(40) if n != 13]
    assert len({each["key"] for each in taken}) == 39
    assert max(len(batch) for batch in server.bodies) == 8


def test_keys_are_the_same_on_another_machine_whatever_a_script_adds(on_kafka, server, tmp_path):
    on_kafka("create", "zones", "--spec", "*geom:Geometry")
    for name in "ab":
        on_kafka("put", "zones", name, "POLYGON ((0 0, 2 0, 2 2, 0 2, 0 0))")
    on_kafka("create", "fleet", "--spec", "*geom:Point", "--partitions", "1")
    for point in ["POINT (1 1)", "POINT (5 5)"]:
        on_kafka("put", "fleet", "bus", point)
    on_kafka.env["no_proxy"] = "*"
    script = {"script": {"javascript": "(r) => [1, 2].map(() => ({luck: Math.random()}))"}}
    source = {"type": "fleet", "auto_commit": False, "consumer_timeout": 1}
    for stages, count in ([script], 4), ([{"fence": {"fences": "zones"}}, script], 8):
        server.keys.clear()
        for machine in "first", "second":
            on_kafka.env["GEOWAKE_DATA"] = str(tmp_path / machine)
            run(on_kafka, piped(*stages, source=source, sinks={"webhook": server.url}))
        assert len(set(server.keys)) == count and server.keys[:count] == server.keys[count:]


def test_one_that_is_down_holds_up_no_other_sink_and_keeps_its_place(geowake, server):
    geowake("create", "fleet", "--spec", "*geom:Point", "--partitions", "1")
    for name in "abc":
        geowake("put", "fleet", name, "POINT (1 2)")
    server.judge = lambda _: 503
    definition = piped(source={"type": "fleet"}, sinks=[{"webhook": server.url}, {"file": "-"}])
    with Running(geowake, definition) as running:
        assert [each["fid"] for each in running.take(3)] == ["a", "b", "c"]
        running.wait_until(lambda: "503; trying again from partition 0" in running.err.read_text())
        running.stop()
    geowake("erase", "fleet", "b", "--yes")
    first_key = server.keys[0]
    server.bodies, server.keys, server.judge = [], [], lambda _: 204
    definition["source"]["consumer_timeout"] = 1
    assert [each.get("event") for each in run(geowake, definition).records] == ["delete"]
    sent = [(body["fid"], body.get("event")) for body in server.bodies]
    assert sent == [("a", None), ("c", None), ("b", "delete")] and server.keys[0] == first_key


def use_https(server, folder):
    make_certificates(folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server-chain.pem", folder / "server.key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url = server.url.replace("http", "https")


def test_https_needs_a_trusted_certificate(geowake, server, tmp_path):
    use_https(server, tmp_path)
    assert "certificate" in post(geowake, server, [], status=1, retries=0).stderr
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

    refused = post_trusting(trust="stranger.pem", retries=0)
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
        assert "HTTP status 500; trying again" in running.err.read_text()
    definition["source"]["consumer_timeout"] = 1
    run(geowake, definition)
    assert [body["fid"] for body in server.bodies] == ["fast"] * 3
    assert server.headers["Authorization"] == "Bearer secret"
