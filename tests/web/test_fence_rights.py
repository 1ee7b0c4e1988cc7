"""Drawing a fence with a token that may not store it."""

import json

import pytest
from playwright.sync_api import expect
from support.server import Server
from web.ships import VIEW

TOKEN = "writer-0123456789abcdef"


@pytest.fixture
def guarded(geowake, tmp_path):
    geowake("create", "zones", "--spec", "*geom:Polygon")
    geowake("put", "zones", "base", "POLYGON ((20 20,21 20,21 21,20 20))", "--label", "navy")
    tokens = [{"token": TOKEN, "read": ["*"], "write": ["*"]}]
    (tmp_path / "tokens.json").write_text(json.dumps({"tokens": tokens}))
    with Server(geowake, "--tokens", tmp_path / "tokens.json") as server:
        yield server


def test_the_form_says_why_a_fence_is_refused(geowake, guarded, open_map):
    stored = geowake("query", "zones", "--auths", "navy").stdout
    page = open_map(guarded.url, VIEW)
    page.expected_errors += ["status of 401", "status of 403"]
    page.enter(page("#login input"), TOKEN)
    page("#draw").click()
    for corner in [(0, 0), (8, 0), (8, 6)]:
        page.click(*corner)
    for target, reason in [
        ("Area in zones", "'base' of zones has a label"),
        ("Area in fences (new)", "may not make, alter or clear fences: it lacks the right manage"),
    ]:
        page("#fence select").select_option(label=target)
        page.enter(page("#fence input"), "base")
        expect(page("#fence .problem")).to_contain_text(reason)
    assert geowake("query", "zones", "--auths", "navy").stdout == stored
    geowake("describe", "fences", status=1)
