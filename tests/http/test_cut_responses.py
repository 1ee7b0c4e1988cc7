"""A response that was cut cannot be taken for whole, whoever asks."""

import http.client
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from support.crowd import (
    NOTE_COUNT,
    NOTES,
    begin,
    load_notes,
    metric,
    read_until,
    send,
    slow_filter,
)
from support.features import ship
from support.nginx import Nginx
from support.programs import Geowake
from support.server import DEADLINE_S, Server, wait_until

# Two megabytes of items come at once, and the rest would take a minute.
STALLING = f"n < 500 OR {slow_filter()}"
EXPORTS = ["history?f=csv", "history?f=geojsonl", "history?f=json", "items?f=csv"]


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    geowake = Geowake(tmp_path_factory.mktemp("notes") / "data")
    load_notes(geowake)
    return geowake


def fails(server, url):
    try:
        answer = server.session.get(url, params={"filter": STALLING}, timeout=DEADLINE_S)
    except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
        return True
    return answer.status_code >= 500


def test_a_timeout_is_a_failure(notes):
    with Server(notes, "--query-timeout", "300ms") as server, Nginx(server.url) as proxy:
        for path in EXPORTS:
            assert fails(server, f"{proxy.url}{NOTES}/{path}"), path
        answer = server.get(f"{proxy.url}{NOTES}/{EXPORTS[0]}", 503, params={"filter": STALLING})
        assert "time limit" in answer.json()["detail"]
        assert fails(server, f"{server.url}{NOTES}/{EXPORTS[0]}")
        server.session.headers["Connection"] = "close"
        assert fails(server, f"{server.url}{NOTES}/{EXPORTS[0]}")


@pytest.mark.parametrize("end", [Server.stop, Server.kill])
def test_the_end_of_the_server_is_a_failure(notes, end):
    with (
        Server(notes, "--query-timeout", "1h") as server,
        Nginx(server.url) as proxy,
        ThreadPoolExecutor() as clients,
    ):
        urls = [f"{start}{NOTES}/{EXPORTS[-1]}" for start in (proxy.url, server.url)]
        failures = [clients.submit(fails, server, url) for url in urls]
        wait_until(lambda: metric(server, "limit_used", "temporary_bytes") > 1 << 20)
        end(server)
        assert all(each.result() for each in failures)


def test_http_1_0_is_told_the_length_before_the_body(notes):
    with Server(notes) as server, send(server, f"{NOTES}/items?f=csv", version="1.0") as connection:
        response = begin(connection)
        server.kill()
        with pytest.raises(http.client.IncompleteRead):
            response.read()


def test_whole_answers_pass_through_nginx(notes):
    with Server(notes) as server, Nginx(server.url) as proxy:
        for path in EXPORTS:
            direct = server.get(f"{NOTES}/{path}").content
            assert direct.count(b"a" * 4000) == NOTE_COUNT
            assert server.get(f"{proxy.url}{NOTES}/{path}").content == direct
        assert len(server.get(f"{proxy.url}{NOTES}/items").json()["features"]) == 1000
        wait_until(lambda: metric(server, "limit_used", "temporary_bytes") == 0)


def test_an_answer_too_large_for_the_temporary_files_is_refused(notes):
    with Server(notes, "--max-temporary", "4MiB") as server, Nginx(server.url) as proxy:
        answer = server.get(f"{proxy.url}{NOTES}/items?f=csv", 503)
        assert "at most 4.0 MiB of the room for temporary files" in answer.text


def test_events_keep_flowing_through_nginx(ships):
    with (
        Server(ships) as server,
        Nginx(server.url) as proxy,
        send(proxy, "/collections/ships/stream") as stream,
    ):
        read_until(stream, b"event: ready")
        server.post("/collections/ships/items", json=ship(1, 2))
        read_until(stream, b"event: change")
        stream.close()
        wait_until(lambda: metric(server, "streams") == 0)
