"""One token cannot take from another what it needs, and work stops when its client has gone."""

import http.client
import json
import select
from contextlib import ExitStack

import pytest
from support.crowd import (
    GREEDY,
    MODEST,
    NOTE_COUNT,
    NOTES,
    await_metric,
    begin,
    load_notes,
    metric,
    read_until,
    send,
    shared_server,
    slow_filter,
)
from support.features import ITEMS, bearer, link, ship
from support.server import Server, wait_until


@pytest.fixture
def notes(ships):
    load_notes(ships)
    return ships


@pytest.fixture
def held():
    """Closes connections when the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context


def test_slow_downloads_of_the_past_leave_moments_for_others(notes, held):
    def download(year, token=GREEDY):
        with send(server, f"{NOTES}/items?f=geojsonl&at={year}-01-01", token) as connection:
            return held(begin(connection))

    with shared_server(notes) as server:
        downloads = [download(2900 + i) for i in range(24)]
        server.get(f"{ITEMS}?at=now", **bearer(MODEST))
        await_metric(server, len(downloads) + 1, "limit_used", "workers")

        # Beyond its share, a token makes room at its own cost.
        modest = download(2999, MODEST)
        server.get(f"{ITEMS}?at=now", **bearer(GREEDY))
        assert modest.read().count(b"\n") == NOTE_COUNT
        with pytest.raises(http.client.IncompleteRead):
            [each.read() for each in downloads]
        for each in downloads:
            each.close()


@pytest.mark.parametrize(("pages_read", "listings"), [(1, 2100), (2, 140)])
def test_listings_make_way_only_for_those_of_their_own_token(ships, pages_read, listings):
    def open_listing(token):
        url = f"{ITEMS}?sortby=sog&limit=2"
        for _ in range(pages_read):
            url = link(server.get(url, **bearer(token)).json(), "next")
        return url

    with shared_server(ships) as server:
        modest = open_listing(MODEST)
        greedy = [open_listing(GREEDY) for _ in range(listings)]
        server.get(greedy[0], 410, **bearer(GREEDY))
        server.get(greedy[-1], **bearer(GREEDY))
        server.get(modest, 410, **bearer(GREEDY))
        page = server.get(modest, **bearer(MODEST)).json()
        assert page["features"][0]["properties"]["sog"] == 2 * pages_read


def test_slow_filters_delay_no_other_tokens_events_and_go_with_their_clients(ships, held):
    load_notes(ships, count=1)
    with shared_server(ships) as server:
        modest = held(send(server, "/collections/ships/stream", MODEST))
        greedy = [send(server, f"{NOTES}/stream?filter={slow_filter(i)}") for i in range(40)]
        for each in [modest, *greedy]:
            read_until(held(each), b"event: ready")
        load_notes(ships)  # Testing these takes half an hour.
        last = f"{NOTES}/items?n={NOTE_COUNT - 1}"
        wait_until(lambda: server.get(last, **bearer(MODEST)).json()["features"])
        server.post(ITEMS, json=ship(1, 2), **bearer(MODEST))
        read_until(modest, b"event: change")

        for each in greedy:
            each.close()
        await_metric(server, 40, "http_abandoned_total")
        await_metric(server, 1, "stream_filters")


def test_slow_snapshots_keep_no_network_thread(notes, held):
    with shared_server(notes) as server:
        for i in range(30):
            read_until(held(send(server, f"{NOTES}/stream?filter={slow_filter(i)}")), b"retry:")
        read_until(held(send(server, "/collections/ships/stream", MODEST)), b"event: ready")
        server.get(f"{ITEMS}/s01", **bearer(MODEST))


@pytest.mark.parametrize("token", [MODEST, GREEDY])
def test_small_queries_pass_heavy_ones(notes, held, token):
    with shared_server(notes) as server:
        heavy = [held(send(server, f"{NOTES}/items?filter={slow_filter()}")) for _ in range(20)]
        await_metric(server, len(heavy) + 1, "limit_used", "workers")
        assert server.get(f"{ITEMS}?filter=sog>29", **bearer(token)).json()["numberMatched"] == 1
        assert select.select(heavy, [], [], 0)[0] == []
        for each in heavy:
            each.close()


def test_a_token_leaves_workers_for_others_and_its_queue_empties_with_its_clients(notes, held):
    with shared_server(notes) as server:
        heavy = [held(send(server, f"{NOTES}/items?filter={slow_filter()}")) for _ in range(520)]
        wait_until(lambda: metric(server, "limit_waiting", "workers") >= 520 - 384)
        server.get(f"{ITEMS}?filter=sog>29", **bearer(MODEST))
        for each in heavy:
            each.close()
        await_metric(server, 0, "limit_waiting", "workers")
        await_metric(server, 1, "limit_used", "workers")


@pytest.mark.parametrize(
    "path",
    [
        f"{NOTES}/items?",
        f"{NOTES}/items?f=csv&sortby=n&",
        f"{NOTES}/items?at=now&",
        f"{NOTES}/history?",
        f"{NOTES}/tiles/0/0/0?",
        f"{NOTES}/stream?",
        "/map/layers/notes/rows?",
    ],
)
def test_work_stops_when_its_client_has_gone(notes, path):
    with shared_server(notes) as server:
        with send(server, f"{path}filter={slow_filter()} OR {slow_filter(1)}"):
            await_metric(server, 2, "limit_used", "workers")
        await_metric(server, 0, "streams")
        await_metric(server, 1, "limit_used", "workers")


def test_a_token_leaves_connections_for_others(ships, held):
    with shared_server(ships, "--max-connections", 64) as server:
        for _ in range(48):
            read_until(held(send(server, "/collections/ships/stream")), b"event: ready")
        with send(server, ITEMS) as refused, begin(refused) as response:
            assert (response.status, response.headers["Connection"]) == (503, "close")
            assert b"share of connections" in response.read()
        server.get(ITEMS, **bearer(MODEST))


def test_a_server_without_tokens_has_one_share(ships, held):
    with Server(ships, "--max-connections", 64) as server:
        for _ in range(64):
            read_until(held(send(server, "/collections/ships/stream")), b"event: ready")


@pytest.mark.parametrize(
    ("path", "limit", "small"),
    [
        (ITEMS, "body_bytes", json.dumps(ship(1, 2)).encode()),
        (
            "/collections/notes/ingest",
            "temporary_bytes",
            b"n,note,lon,lat\n1,a,1,2",
        ),
    ],
    ids=["memory", "file"],
)
def test_a_body_waits_for_room_in_its_tokens_share(ships, held, path, limit, small):
    body = small.ljust(4 << 20, b"\n")

    def announce():
        headers = (f"Content-Length: {len(body)}", "Expect: 100-continue")
        return held(send(server, path, GREEDY, *headers, method="POST"))

    load_notes(ships, count=1)
    with shared_server(ships, "--max-memory", "72MiB", "--max-temporary", "18MiB") as server:
        admitted = [announce() for _ in range(3)]
        for each in admitted:
            read_until(each, b"100 Continue")
        waiting, leaving = announce(), announce()
        await_metric(server, 2, "limit_waiting", limit)
        leaving.close()
        await_metric(server, 1, "limit_waiting", limit)
        assert "share of the" in server.post(path, 503, data=iter([body]), **bearer(GREEDY)).text
        server.post(path, data=small, **bearer(MODEST))

        admitted[0].close()
        read_until(waiting, b"100 Continue")
        waiting.sendall(body)
        assert begin(waiting).status in (200, 201)
        for each in admitted:
            each.close()
        await_metric(server, 0, "limit_used", limit)


def test_a_body_that_could_never_fit_is_refused_at_once(ships):
    with shared_server(ships, "--max-temporary", "4MiB") as server:
        length = f"Content-Length: {5 << 20}"
        with send(server, "/collections/ships/ingest", GREEDY, length, method="POST") as connection:
            assert b" 413 " in read_until(connection, b"at most 3145728 bytes, since the server")


def test_pages_written_ahead_give_up_their_files_when_room_is_short(notes):
    def second_page():
        first = server.get(f"{NOTES}/items?sortby=n&limit=5").json()
        return server.get(link(first, "next")).json()

    with Server(notes, "--max-temporary", "12MiB") as server:
        old, new = second_page(), second_page()
        server.get(link(old, "next"), 410)
        server.get(link(new, "next"))
