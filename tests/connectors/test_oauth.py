"""OAUTHBEARER on a real broker, with a token endpoint of these tests' own."""

import base64
import json
import re
import socket
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote

import pytest
from support.pipelines import piped, run
from support.running import Running
from support.secure_broker import (
    MODULES,
    check_round_trip,
    check_store,
    configured,
    use_new_librdkafka,
)
from support.server import Server, wait_until

SECRET = "a+b/c:%&=-secret"
JAAS = f"sasl.jaas.config={MODULES}.oauthbearer.OAuthBearerLoginModule required "
URL = "sasl.oauthbearer.token.endpoint.url={url}\n"
CLIENT = (
    URL + "sasl.oauthbearer.client.id=fleet\nsasl.oauthbearer.client.secret={secret}\n"
    "sasl.oauthbearer.scope=kafka\nhttps.ca.location={folder}/root.pem\n"
)
SPELLINGS = {
    "Java's": URL + f"""
        sasl.login.callback.handler.class={MODULES}.oauthbearer.OAuthBearerLoginCallbackHandler
        {JAAS} clientId='pooled' clientSecret="{{secret}}" scope='kafka more' \\
            extension_logicalCluster='lkc-1' extension_identityPoolId='pool-a,pool-b' \\
            ssl.truststore.type=PEM ssl.truststore.location="{{folder}}/root.pem";""",
    "Kafka 4's": URL + f"""
        sasl.oauthbearer.jwt.retriever.class={MODULES}.oauthbearer.ClientCredentialsJwtRetriever
        sasl.oauthbearer.client.credentials.client.id=escaping
        sasl.oauthbearer.client.credentials.client.secret={{secret}}
        sasl.oauthbearer.scope=kafka
        sasl.oauthbearer.header.urlencode=true
        {JAAS} clientId=outdated ssl.truststore.location="{{folder}}/root.pem";""",
    "librdkafka's": CLIENT + """
        sasl.oauthbearer.method=oidc
        sasl.oauthbearer.client.id=pooled
        sasl.oauthbearer.extensions=logicalCluster=lkc-1,identityPoolId=pool-a\\\\,pool-b""",
    "Strimzi's": f"""
        sasl.login.callback.handler.class=\\
            io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler
        {JAAS} oauth.token.endpoint.uri="{{url}}" oauth.client.id="fleet" oauth.scope="kafka" \\
            oauth.client.secret="{{secret}}" \\
            oauth.ssl.truststore.location="{{folder}}/root.pem";""",
}  # fmt: skip


def make_token(client, scope, life_s):
    claims = {"sub": client, "scope": scope.split(), "exp": int(time.time()) + life_s + 1}
    parts = [json.dumps(part).encode() for part in ({"alg": "none"}, claims)]
    return "".join(f"{base64.urlsafe_b64encode(part).decode().rstrip('=')}." for part in parts)


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if form.get("assertion") == ["signed-elsewhere"]:
            return 200, {"access_token": make_token("fleet", "kafka", 600)}
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        client, secret = login.split(":", 1)
        if self.server.fault:
            return self.server.fault
        if secret != (quote(SECRET, safe="") if client == "escaping" else SECRET):
            return 401, {"error": "invalid_client", "error_description": f"not {secret}"}
        if form["grant_type"] != ["client_credentials"]:
            return 400, {"error": "unsupported_grant_type"}
        self.server.issued += 1
        token = make_token(client, form["scope"][0], self.server.life_s)
        return 200, {"access_token": token, "expires_in": self.server.life_s / 4}

    def do_POST(self):
        status, body = self.answer()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", len(json.dumps(body)))
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(broker):
    """While it has a `fault`, that is its answer."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(broker.folder / "server-chain.pem", broker.folder / "server.key")
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = f"https://127.0.0.1:{server.server_port}/token?key=url-secret"
        server.fault, server.issued, server.life_s = None, 0, 600
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


@pytest.fixture
def client(broker, endpoint, tmp_path):
    def with_settings(settings=CLIENT, **values):
        values = {"url": endpoint.url, "secret": SECRET, "folder": broker.folder, **values}
        properties = f"{broker.password_login()}sasl.mechanism=OAUTHBEARER\n"
        return configured(tmp_path, properties + settings.format(**values))

    return with_settings


def refusal(geowake, *words):
    error = geowake("types", *words, status=1).stderr
    assert "-secret" not in error and "eyJ" not in error
    return error


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_store_logs_in_with_one_token_for_each_command(client, endpoint, spelling):
    assert "Kafka" not in check_store(client(SPELLINGS[spelling]))
    assert endpoint.issued == 3


def test_a_new_librdkafka_takes_the_same_token_and_keeps_its_own_grants(client, endpoint, tmp_path):
    (tmp_path / "assertion").write_text("signed-elsewhere")
    own_grant = f"""
        sasl.oauthbearer.grant.type=urn:ietf:params:oauth:grant-type:jwt-bearer
        sasl.oauthbearer.assertion.file={tmp_path}/assertion"""
    for name, more in ("ours", ""), ("its", own_grant):
        geowake = client(SPELLINGS["librdkafka's"] + more)
        (tmp_path / name).mkdir()
        use_new_librdkafka(geowake, tmp_path / name)
        check_store(geowake)
        assert endpoint.issued == 3


def test_a_token_from_a_file(client, tmp_path):
    (tmp_path / "token").write_text(make_token("fleet", "kafka", 600) + "\n")
    check_store(client(URL, url=f"file:{tmp_path}/token"))


def test_a_connector_logs_in(geowake, broker, endpoint):
    trust = str(broker.folder / "root.pem")
    oauth = {
        "token_endpoint": endpoint.url,
        "client_id": "pooled",
        "client_secret": {"env": "CLIENT_SECRET"},
        "scope": "kafka",
        "extensions": {"logicalCluster": "lkc-1", "identityPoolId": "pool-a,pool-b"},
        "trust": trust,
    }
    geowake.env |= {"CLIENT_SECRET": SECRET, "no_proxy": "*"}
    check_round_trip(
        geowake, {"brokers": broker.sasl, "security": {"oauth": oauth, "trust": trust}}
    )


def test_a_connector_s_own_endpoint_does_not_get_the_store_s_secret(client, endpoint):
    sink = {"topic": "t", "kafka": {"sasl.oauthbearer.token.endpoint.url": f"{endpoint.url}2"}}
    assert "needs a client id and secret" in run(client(), piped(sinks=sink), status=1).stderr
    assert endpoint.issued == 1


@pytest.mark.parametrize(
    ("more", "fault", "message"),
    [
        ("sasl.oauthbearer.client.secret=bad-secret", None, "HTTP status 401, invalid_client"),
        ("sasl.oauthbearer.scope=other", None, "the broker refused the token"),
        ("sasl.oauthbearer.client.id=pooled", None, "the broker refused the token"),
        ("sasl.oauthbearer.extensions=auth=a-secret", None, "other than `auth`"),
        ("sasl.oauthbearer.client.secret=", None, "needs a client id and secret"),
        ("sasl.oauthbearer.token.endpoint.url=", None, "needs sasl.oauthbearer.token.endpoint.url"),
        ("sasl.oauthbearer.token.endpoint.url=url-secret", None, "must be a URL"),
        ("https.ca.location=", None, "127.0.0.1: its certificate is not trusted"),
        ("", (503, {"error": SECRET}), "it answered with HTTP status 503"),
        ("", (307, {}), "it answered with HTTP status 307"),
        ("", (200, ["a-secret"]), "its answer has no access_token"),
        ("", (200, {"access_token": "a\x01-secret"}), "is no token"),
        ("", (200, {"access_token": "opaque-secret", "expires_in": "60"}), "refused the token"),
    ],
)  # fmt: skip
def test_a_refusal_says_why(client, endpoint, more, fault, message):
    endpoint.fault = fault
    assert message in refusal(client(CLIENT + more))


def test_an_endpoint_that_is_down_or_silent(client):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        geowake = client(url=f"http://127.0.0.1:{held.getsockname()[1]}/url-secret")
        assert "the endpoint at 127.0.0.1: it takes no connections" in refusal(geowake)
        held.listen()
        assert "it did not answer in time" in refusal(geowake, "--timeout", "300ms")


def test_the_history_answers_while_the_endpoint_is_down(client, endpoint):
    geowake = client()
    check_store(geowake)
    moment = re.search(r"\d{4}-\S+?Z", geowake("history", "cars").stdout)[0]
    endpoint.fault = (503, {})
    assert "a,POINT (1 2)" in geowake("query", "cars", "--at", moment).stdout
    assert "HTTP status 503" in geowake("put", "cars", "b", "POINT (1 2)", status=1).stderr


def test_readers_and_writers_outlive_their_tokens_and_an_outage(client, broker, endpoint):
    """The broker ends a session when its token expires."""
    geowake = client()
    geowake("create", "cars", "--spec", "*geom:Point")
    topic = broker.topics.create("tokens")
    endpoint.life_s = 4
    point = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [1, 2]}}
    written = []

    def write_and_read():
        written.append(len(written))
        server.request("PUT", f"/collections/cars/items/{written[-1]}", json=point)
        broker.topics.send(topic, written[-1:])
        connector.wait_until(lambda: written[-1] in connector.lines())
        wait_until(
            lambda: server.get("/collections/cars/items").json()["numberMatched"] == len(written)
        )

    with (
        Server(geowake) as server,
        Running(geowake, piped(source={"topic": topic, "group": topic})) as connector,
    ):
        write_and_read()
        all_expired_at = time.time() + endpoint.life_s + 1
        wait_until(lambda: write_and_read() or time.time() > all_expired_at)
        write_and_read()
        assert "Kafka" not in server.messages() and "trying" not in connector.err.read_text()
        endpoint.fault = (503, {})
        wait_until(lambda: "cannot read" in server.messages())
        endpoint.fault = None
        wait_until(lambda: "got a token for Kafka again" in server.messages())
        write_and_read()
        assert "HTTP status 503; still trying" in server.messages()
        assert "-secret" not in server.messages() + connector.err.read_text()
