"""An empty store, a lost server, tokens, the background, and the quick start."""

import json
import os
import pty
import re
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect
from support.ports import reserve_address
from support.programs import PROGRAM_DIR
from support.server import DEADLINE_S, Server
from web.ships import SPEC, VIEW, ada, at, load_ships

READER, WRITER = "reader-0123456789", "writer-0123456789"


def test_types_come_and_go_in_an_empty_store(geowake, server, open_map):
    page = open_map(server.url)
    page.expected_errors.append("status of 404")
    expect(page("#empty")).to_be_visible()
    expect(page("#play")).to_be_disabled()
    geowake("create", "plain", "--spec", "name:String")
    geowake("create", "ships", "--spec", SPEC)
    page.counts("ships", 0)
    geowake("put", "ships", "a", "POINT (151.2 -33.9)")
    page.wait(lambda: (page.kept("view") or "").endswith(",10"))
    page.shows((151.2, -33.9))
    geowake("alter", "ships", "--add", "flag:String")
    page.layer("ships", ".colour").select_option("flag")
    expect(page.layer("ships", ".legend")).to_have_text("no value")
    geowake("drop", "ships")
    expect(page("#empty")).to_be_visible()


def test_the_page_says_when_the_server_is_gone_and_recovers(geowake, open_map):
    load_ships(geowake)
    with Server(geowake, listen=reserve_address()) as first:
        page = open_map(first.url, VIEW)
        page.expected_errors += ["net::ERR_", "status of 503"]
        page.shows(ada(10))
    expect(page("#lost")).to_be_visible()
    geowake("put", "ships", "ada", "POINT (3 8)", f"time={at(20)}")
    with geowake.start("serve", "--listen", first.listen) as second:
        try:
            page.shows((3, 8), but_not=[ada(10)])
            expect(page("#lost")).to_be_hidden()
        finally:
            second.terminate()


@pytest.fixture
def guarded(geowake, tmp_path):
    load_ships(geowake)
    geowake("create", "zones", "--spec", "*geom:Polygon")
    geowake("create", "secret", "--spec", SPEC)
    tokens = [
        {"name": "reader", "token": READER, "read": ["ships", "zones"]},
        {"name": "writer", "token": WRITER, "read": ["*"], "write": ["zones"]},
    ]
    (tmp_path / "tokens.json").write_text(json.dumps({"tokens": tokens}))
    with Server(geowake, "--tokens", tmp_path / "tokens.json") as server:
        yield server


def test_a_token_logs_in_to_what_it_allows(guarded, open_map):
    page = open_map(guarded.url, VIEW)
    page.expected_errors.append("status of 401")
    token = page("#login input")
    page.enter(token, "wrong-é-0123456789")
    expect(page("#login .problem")).to_have_text("That token is not valid.")
    page.enter(token, READER)
    expect(page("#layers .name")).to_have_text(["ships", "zones"])
    page.shows(ada(10))
    expect(page("#draw")).to_be_hidden()
    assert READER not in page.page.url

    page("#log-out").click()
    page.enter(token, WRITER)
    expect(page("#layers .name")).to_have_text(["secret", "ships", "zones"])
    expect(page("#draw")).to_be_visible()


@pytest.mark.parametrize("route", ["", "/bounds", "/positions", "/wakes", "/rows"])
def test_the_feeds_check_the_token(guarded, route):
    path = f"/map/layers/secret{route}?left=0&top=0&resolution=1"
    guarded.get(path, 401)
    guarded.get(path, 403, headers={"Authorization": f"Bearer {READER}"})
    guarded.get(path, 200, headers={"Authorization": f"Bearer {WRITER}"})


def test_a_type_for_fences_is_made_only_with_leave_to_write_it(guarded):
    headers = {"Authorization": f"Bearer {WRITER}"}
    assert guarded.get("/map/layers", headers=headers).json()["newFences"] == ""
    guarded.request("PUT", "/map/layers/fences", 403, headers=headers)


def test_without_tiles_the_page_needs_only_its_server(server, open_map):
    page = open_map(server.url, "view=0,0,3")
    page.wait(lambda: page.background_at(20, 10))
    assert page.background_at(-30, 10) is None
    fetched = page.page.evaluate("performance.getEntriesByType('resource').map(e => e.name)")
    assert all(url.startswith(server.url) for url in fetched)
    assert "default-src 'none'" in server.get("/map").headers["Content-Security-Policy"]


def test_tiles_come_from_the_url_given(geowake, open_map, tmp_path):
    (tmp_path / "3/4").mkdir(parents=True)
    (tmp_path / "3/4/3.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    answered = []

    class Tiles(SimpleHTTPRequestHandler):
        def log_request(self, code="-", size="-"):
            answered.append((self.path, code))

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Tiles, directory=tmp_path)) as tiles:
        threading.Thread(target=tiles.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{tiles.server_port}/{{z}}/{{x}}/{{y}}.svg"
        with Server(geowake, "--tiles", url, "--tiles-credit", "<b>Us</b>") as server:
            page = open_map(server.url, "view=0,0,3")
            page.expected_errors.append("status of 404")
            page.wait(lambda: ("/3/4/3.svg", 200) in answered)
            expect(page("#credit")).to_have_text("<b>Us</b>")
            page.page.close()
        tiles.shutdown()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--tiles", "https://tiles.example/a.png"], "{z}/{x}/{y}"),
        (["--tiles", "https://a; script-src */{z}/{x}/{y}"], "one host"),
        (["--floor-plan", "plan.html", "--floor-plan-bounds", "0,0,1,1"], "no .png"),
        (["--floor-plan", "absent.png", "--floor-plan-bounds", "0,0,1,1"], "absent.png"),
        (["--floor-plan", "plan.png", "--floor-plan-bounds", "1,0,0,1"], "bounds"),
    ],
)
def test_a_bad_background_is_refused(geowake, options, words):
    assert words in geowake("serve", "--listen", "127.0.0.1:0", *options, status=1).stderr


def test_the_quick_start_keeps_its_map_up_for_the_replay(geowake, open_map):
    keyboard, terminal = pty.openpty()
    command = [PROGRAM_DIR / "geowake-quickstart", "--step", "20ms"]
    streams = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=geowake.env, text=True, **streams) as program:

        def read_until(words):
            text = ""
            while words not in text:
                text += program.stdout.readline() or pytest.fail(text)
            return text

        try:
            page = open_map(*re.search(r"(http:\S+)/map#(\S+)", read_until("<Enter>")).groups())
            page.expected_errors += ["net::ERR_", "status of 503"]
            page.counts("KafkaQuickStart", 0)
            os.write(keyboard, b"\n")
            read_until("close the map")
            page.counts("KafkaQuickStart", 2)
            page("#wake").select_option(label="Off")
            crossing = geowake("history", "KafkaQuickStart", "BBOX(geom, -1, -1, 1, 1)").stdout
            page.enter(page("#clock"), crossing.splitlines()[-1].split(",")[-1])
            page.shows((0, 0))
            os.write(keyboard, b"\n")
            assert program.wait(DEADLINE_S) == 0
        finally:
            program.kill()
            os.close(keyboard)
            os.close(terminal)


def test_a_link_to_a_type_that_is_not_there_says_so(geowake, server, open_map):
    page = open_map(server.url, "layer=carts&view=30,7,19", viewport={"width": 390, "height": 750})
    expect(page("#missing")).to_be_visible()
    expect(page("#missing")).to_have_text("There is no type named carts.")
    geowake("create", "carts", "--spec", "*geom:Point")
    expect(page("#missing")).to_be_hidden()
    expect(page.layer("carts", ".note")).to_have_text("Nothing has been written yet.")


def test_metres_are_not_kept_where_they_would_be_read_as_degrees(geowake, server, open_map):
    geowake("create", "carts", "--spec", "*geom:Point", "--crs", "local")
    page = open_map(server.url, "view=30,7,19")
    page.layer("carts", ".shown").uncheck()
    page.wait(lambda: page.page.url.endswith("#layer="))


def test_a_token_that_reads_nothing_is_told_so(geowake, open_map, tmp_path):
    load_ships(geowake)
    (tmp_path / "t.json").write_text(json.dumps({"tokens": [{"token": WRITER, "write": ["*"]}]}))
    with Server(geowake, "--tokens", tmp_path / "t.json") as server:
        page = open_map(server.url)
        page.expected_errors.append("status of 401")
        page.enter(page("#login input"), WRITER)
        expect(page("#missing")).to_have_text("This token may read no type.")
        expect(page("#empty")).to_be_hidden()
        page.page.close()
