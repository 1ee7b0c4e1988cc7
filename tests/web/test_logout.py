"""Logging out of the map, and what a token that may read nothing gets of the site."""

import json

import pytest
from playwright.sync_api import expect
from support.features import bearer
from support.ports import reserve_address
from support.server import Server
from web.ships import SPEC, VIEW, load_ships

READER, PHONE, LATER = "reader-0123456789", "phone-01234567890", "later-01234567890"
MONITOR = "monitor-0123456789"
CHOICES = f"{VIEW}&filter.ships=name='Ada'&type=ships&id=ada"


@pytest.fixture
def tokens(geowake, tmp_path):
    load_ships(geowake)
    tokens = [
        {"token": READER, "read": ["ships"]},
        {"token": PHONE, "write": ["ships"]},
        {"token": LATER, "read": ["later"]},
        {"token": MONITOR, "roles": ["monitor"]},
    ]
    (tmp_path / "tokens.json").write_text(json.dumps({"tokens": tokens}))
    return tmp_path / "tokens.json"


@pytest.fixture
def server(geowake, tokens):
    with Server(geowake, "--tokens", tokens) as running:
        yield running


def log_in(open_map, server):
    page = open_map(server.url, CHOICES)
    page.expected_errors += ["status of 401", "net::ERR_", "status of 503"]
    page.enter(page("#login input"), READER)
    expect(page("#details h2")).to_have_text("Ada")
    return page


def check_logged_out(page):
    expect(page("#login")).to_be_visible()
    assert page.page.url.endswith("/map")
    assert "Ada" not in page.page.content()
    expect(page("#layers li")).to_have_count(0)


def browser_status(tab):
    """Of a request that has only the login that the browser remembers."""
    return tab.evaluate(
        "fetch('/collections', {headers: {'X-Requested-With': 'test'}}).then(r => r.status)"
    )


def give_basic_login(tab, server):
    """No map may be open without a token: Chromium forgets a login that one of its requests is
    refused with, and a map can still send one while its tab is being taken elsewhere."""
    tab.goto(server.url.replace("//", f"//me:{READER}@") + "/collections")
    tab.goto(f"{server.url}/health")
    assert browser_status(tab) == 200


def test_logging_out_ends_a_basic_login_too(server, open_map):
    page = log_in(open_map, server)
    elsewhere = page.context.new_page()
    give_basic_login(elsewhere, server)

    # The next page's first request would end the login too, and so is kept from the server.
    page.page.route("**/map/layers", lambda request: request.abort())
    with page.page.expect_event("load"):
        page("#log-out").click()
    assert browser_status(elsewhere) == 401
    page.page.unroute("**/map/layers")
    check_logged_out(page)
    page.enter(page("#login input"), READER)
    expect(page.layer("ships", ".filter")).to_have_value("")
    expect(page("#details")).to_be_hidden()


def test_the_map_takes_no_basic_login_that_it_could_not_end(server, open_map):
    page = open_map(server.url, before=lambda tab: give_basic_login(tab, server))
    page.expected_errors += ["status of 401", "status of 404"]
    check_logged_out(page)


def test_logging_out_reaches_the_other_tabs(server, open_map):
    page = log_in(open_map, server)
    other = page.context.new_page()
    other.goto(f"{server.url}/map")
    page.enter(other.locator("#login input"), READER)
    other.locator("#log-out").click()
    check_logged_out(page)


def test_a_withdrawn_token_leaves_nothing_on_the_page(geowake, tokens, open_map):
    with Server(geowake, "--tokens", tokens, listen=reserve_address()) as first:
        page = log_in(open_map, first)
    tokens.write_text(json.dumps({"tokens": [{"token": PHONE}]}))
    with Server(geowake, "--tokens", tokens, listen=first.listen):
        check_logged_out(page)
        expect(page("#login .problem")).to_have_text("Your token is not valid any more.")
        page.page.close()


def test_the_site_is_shown_only_to_a_token_that_may_read_a_type(
    geowake, tokens, tmp_path, open_map
):
    (tmp_path / "plan.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    site = ["--floor-plan", tmp_path / "plan.svg", "--floor-plan-bounds", "0,0,77.5,9"]
    site += ["--tiles", "https://tiles.invalid/{z}/{x}/{y}?key=sesame", "--tiles-credit", "Navy"]
    secrets = ["77.5", "tiles.invalid", "sesame", "Navy"]
    with Server(geowake, "--tokens", tokens, *site) as server:
        assert "tiles.invalid" not in server.get("/map").headers["Content-Security-Policy"]
        for token in READER, PHONE, LATER:
            for path in "/map/floor-plan", "/metrics", "/views":
                server.get(path, 200 if token == READER else 403, **bearer(token))
            server.get("/views/none", 404 if token == READER else 403, **bearer(token))
            text = server.get("/map/layers", **bearer(token)).text
            assert [each for each in secrets if each in text] == (
                secrets if token == READER else []
            )
        server.get("/metrics", **bearer(MONITOR))

        page = open_map(server.url)
        page.expected_errors += ["status of 401", "net::ERR_"]
        asked = []
        page.context.route("**/*key=sesame", lambda tile: (asked.append(tile), tile.abort()))
        page.enter(page("#login input"), LATER)
        expect(page("#missing")).to_have_text("This token may read no type.")
        geowake("create", "later", "--spec", SPEC)
        page.wait(lambda: asked)
        expect(page("#credit")).to_have_text("Navy")
        page.page.close()
