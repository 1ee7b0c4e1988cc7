"""What the tests of limits share: two tokens, raw requests, and the server's metrics."""

import http.client
import json
import socket
from urllib.parse import quote

from support.features import bearer
from support.server import DEADLINE_S, Server, wait_until

GREEDY, MODEST = "greedy-0123456789", "modest-0123456789"
NOTES = "/collections/notes"
NOTE_COUNT = 2000  # They are more than the sockets between a server and a client can hold.


def load_notes(geowake, name="notes", count=NOTE_COUNT):
    rows = "".join(f"{n},{n},{'a' * 4000},{n / 1000},2\n" for n in range(count))
    geowake("ingest", name, "-", "--id", "id", stdin="id,n,note,lon,lat\n" + rows)


def slow_filter(mark=0):
    """No note meets it, and a test of one takes tens of milliseconds."""
    pattern = "_" * 40
    return " OR ".join(f"note LIKE '%{pattern}{mark}x{i}%'" for i in range(100))


def shared_server(geowake, *options):
    """Nothing in it ends by the clock."""
    tokens = [{"token": each, "read": ["*"], "write": ["*"]} for each in (GREEDY, MODEST)]
    path = geowake.data.parent / "tokens.json"
    path.write_text(json.dumps({"tokens": tokens}))
    patience = ("--query-timeout", "1h", "--idle-timeout", "1h", "--access-log", "none")
    return Server(geowake, "--tokens", path, *patience, *options)


def send(server, path, token=GREEDY, *headers, method="GET", version="1.1"):
    """A connection that has sent its request, and reads nothing by itself."""
    connection = socket.socket()
    connection.settimeout(DEADLINE_S)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 << 10)
    connection.connect(("127.0.0.1", int(server.url.split(":")[2])))
    lines = [f"{method} {quote(path, '/?=&')} HTTP/{version}", "Host: localhost", *headers]
    connection.sendall("\r\n".join([*lines, f"Authorization: Bearer {token}", "", ""]).encode())
    return connection


def begin(connection):
    """Waits for the headers of the response."""
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response


def read_until(connection, words):
    text = b""
    while words not in text:
        assert (piece := connection.recv(1 << 16)), text[-500:]
        text += piece
    return text


def metric(server, name, limit=None):
    """As the modest token sees it."""
    start = f'geowake_{name}{{limit="{limit}"}} ' if limit else f"geowake_{name} "
    lines = server.get("/metrics", **bearer(MODEST)).text.splitlines()
    return next(float(line.removeprefix(start)) for line in lines if line.startswith(start))


def await_metric(server, value, name, limit=None):
    wait_until(lambda: metric(server, name, limit) == value)
