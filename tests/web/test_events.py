"""The map says when it shows only the newest events of a type."""

from playwright.sync_api import expect
from web.ships import SPEC, VIEW, at


def test_it_says_so_while_it_is_live(geowake, server, open_map):
    geowake("create", "ships", "--spec", SPEC, "--time", "time", "--events")
    rows = "".join(f"e{n},{at(5 if n else 0)},1,1\n" for n in range(100_001))
    geowake("ingest", "ships", "-", stdin="id,time,lon,lat\n" + rows)
    page = open_map(server.url, f"{VIEW}&at={at(1)}")
    page.counts("ships", 1)
    expect(page("#basis")).to_be_hidden()
    page("#live").click()
    expect(page("#basis")).to_contain_text("ships: Only the newest events are shown.")
