"""The map says when what it shows is stale, partial, or of some partitions."""

import re

import pytest
from playwright.sync_api import expect
from support.mishaps import drop_records_before, open_transaction
from support.programs import Geowake
from support.server import DEADLINE_S, Server
from web.ships import SPEC, VIEW, at

AMBER = "rgb(255, 183, 3)"


@pytest.fixture
def geowake(tmp_path, brokers):
    on_kafka = Geowake(tmp_path / "data", brokers)
    yield on_kafka
    on_kafka("drop", "ships")


def report(geowake, id, minute):
    geowake("put", "ships", id, f"POINT ({minute} 5)", f"time={at(minute)}")


def test_it_says_as_of_when_until_the_server_has_caught_up(geowake, server, open_map):
    geowake("create", "ships", "--spec", SPEC, "--time", "time")
    report(geowake, "ada", 0)
    page = open_map(server.url, VIEW)
    page.counts("ships", 1)
    expect(page("#basis")).to_be_hidden()

    other = open_transaction(geowake)
    report(geowake, "bo", 1)
    expect(page("#basis")).to_contain_text("ships: Not up to date.")
    as_of = server.get("/collections/ships/items").headers["Geowake-As-Of"]
    expect(page("#basis")).to_contain_text(f"after {as_of[:19].replace('T', ' ')} UTC may be")
    expect(page("#live")).to_have_css("color", AMBER)

    other.abort_transaction(DEADLINE_S)
    page.counts("ships", 2)
    expect(page("#basis")).to_be_hidden()
    expect(page("#live")).not_to_have_css("color", AMBER)
    page.page.close()


@pytest.mark.parametrize("moment", ["", f"&at={at(3)}"])
def test_it_says_that_records_are_lost_while_the_layer_is_shown(geowake, open_map, moment):
    geowake("create", "ships", "--spec", SPEC, "--time", "time")
    report(geowake, "ada", 0)
    geowake("query", "ships")
    report(geowake, "bo", 1)
    report(geowake, "ada", 2)
    drop_records_before(geowake, 2)
    with Server(geowake) as server:
        page = open_map(server.url, VIEW + moment, viewport={"width": 390, "height": 750})
        expect(page("#basis")).to_have_text(re.compile("^ships: Some records were lost, so feat"))
        expect(page("#basis")).to_be_in_viewport()
        page("#panel summary").click()
        page.layer("ships", ".shown").uncheck()
        expect(page("#basis")).to_be_hidden()
        page.page.close()


def test_it_names_the_partitions_that_the_server_reads(geowake, open_map):
    geowake("create", "ships", "--spec", SPEC, "--partitions", 4)
    with Server(geowake, "--only-partitions", "0-1") as server:
        page = open_map(server.url, VIEW)
        expect(page("#basis")).to_have_text(
            "ships: This server has only some of the features: those of partitions 0-1."
        )
        page.page.close()
