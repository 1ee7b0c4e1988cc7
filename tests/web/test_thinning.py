"""The map says when what it shows is from a thinned past."""

from playwright.sync_api import expect
from web.ships import VIEW, at, load_ships


def test_it_says_so_while_it_shows_that_past(geowake, server, open_map):
    load_ships(geowake)
    geowake("alter", "ships", "--thin-after", "1ms", "--keep-every", "2m")
    page = open_map(server.url, f"{VIEW}&at={at(5)}")
    expect(page("#basis")).to_contain_text("ships: The past is thinned. Only some reports before")
    page("#live").click()
    expect(page("#basis")).to_be_hidden()
