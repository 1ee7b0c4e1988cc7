"""Live movement, the slider, playback and the address."""

import pytest
from playwright.sync_api import expect
from web.ships import SPEC, VIEW, ada, at, bo, load_ships


@pytest.fixture
def ships(geowake, server, open_map):
    load_ships(geowake)
    page = open_map(server.url, VIEW)
    page.shows(ada(10), bo(10))
    expect(page("#from")).to_have_text("2020-06-30 12:00:00")
    return page


def test_features_move_appear_and_vanish_live(geowake, ships):
    geowake("put", "ships", "ada", "POINT (3 8)", f"time={at(20)}")
    geowake("put", "ships", "cy", "POINT (-3 -8)", f"time={at(20)}")
    geowake("delete", "ships", "bo")
    ships.shows((3, 8), (-3, -8), but_not=[ada(10), bo(10)])
    expect(ships("#to")).to_have_text("2020-06-30 12:20:00")


def test_dragging_the_slider_shows_the_state_of_that_time(ships):
    box = ships("#histogram").bounding_box()
    mouse, y = ships.page.mouse, box["y"] + 20
    mouse.move(box["x"] + box["width"], y)
    mouse.down()
    mouse.move(box["x"] + box["width"] * 0.35, y, steps=5)
    mouse.up()
    ships.shows(ada(3), bo(3), but_not=[ada(2), ada(10)])
    assert ships("#clock").input_value().startswith("2020-06-30 12:03:")
    expect(ships("#live")).to_have_attribute("aria-pressed", "false")

    ships("#live").click()
    ships.shows(ada(10), but_not=[ada(3)])


def test_a_typed_time_is_exact(ships):
    ships.enter(ships("#clock"), "2020-06-30 12:06:59.999")
    ships.shows(ada(6), but_not=[ada(10)])
    ships.enter(ships("#clock"), "2020-06-30T14:07+02:00")
    ships.shows(ada(7), but_not=[ada(6)])
    ships.enter(ships("#clock"), "2020-06-30 11:00")
    ships.counts("ships", 0)
    ships.enter(ships("#clock"), "2020-02-30 11:00")
    assert "Write a time" in ships("#clock").evaluate("field => field.validationMessage")


def test_a_layer_is_busy_until_it_shows_the_time_asked_for(ships):
    held = []
    ships.page.route("**/positions?*at=*", lambda route: held.append(route), times=1)
    ships.enter(ships("#clock"), at(4))
    ships.wait(lambda: held)
    expect(ships("#layers li")).to_have_attribute("aria-busy", "true")
    held[0].continue_()
    expect(ships("#layers li")).to_have_attribute("aria-busy", "false")
    ships.shows(ada(4))


def test_playback_starts_over_pauses_and_stops_at_the_end(ships):
    ships("#speed").select_option(label="1×")
    ships("#play").click()
    ships.shows(ada(0), but_not=[ada(10)])
    ships.wait(lambda: ships("#clock").input_value() > "2020-06-30 12:00:00")
    ships.page.get_by_label("Pause").click()
    ships("#speed").select_option(label="5 min/s")
    ships("#play").click()
    expect(ships("#clock")).to_have_value("2020-06-30 12:10:00")
    expect(ships("#play")).to_have_attribute("aria-label", "Play")
    ships.shows(ada(10), but_not=[ada(0)])


def test_a_wake_covers_its_span_and_a_trail_the_whole_past(ships):
    ships("#wake").select_option(label="1 min")
    ships.shows(ada(9.25), but_not=[ada(8.5)])
    ships.click(*ada(10))
    ships.shows(ada(0.5), ada(8.5), but_not=[bo(0.5)])
    ships.enter(ships("#clock"), at(4))
    ships.shows(ada(0.5), but_not=[ada(8.5)])
    expect(ships.attribute("geom")).to_have_text("POINT (-2 5)")


def test_a_followed_feature_stays_in_view_until_the_map_is_dragged(geowake, ships):
    ships.click(*ada(10))
    ships("#follow").click()
    geowake("put", "ships", "ada", "POINT (100 40)", f"time={at(20)}")
    ships.wait(lambda: ships.kept("view") == "100,40,4.5" and ships.kept("follow"))
    ships.page.drag_and_drop("#map", "#map", target_position={"x": 500, "y": 500})
    expect(ships("#follow")).to_have_attribute("aria-pressed", "false")


def test_the_address_restores_the_view(geowake, server, open_map, ships):
    geowake("create", "other", "--spec", SPEC)
    ships.layer("other", ".shown").uncheck()
    ships.enter(ships("#clock"), at(4))
    ships.enter(ships.layer("ships", ".filter"), "name <> 'Bo & #1' AND speed > 5")
    ships.layer("ships", ".colour").select_option("name")
    ships.shows(ada(4), but_not=[bo(4), ada(10)])
    ships.click(*ada(4))
    ships.page.get_by_label("Zoom in").click()
    ships.wait(lambda: ships.kept("id") == "ada" and ships.kept("view") == "0,0,5.5")

    again = open_map(server.url, ships.page.url.partition("#")[2])
    again.shows(ada(4), but_not=[bo(4), ada(10)])
    expect(again("#clock")).to_have_value("2020-06-30 12:04:00")
    expect(again("#details h2")).to_have_text("Ada")
    expect(again.layer("ships", ".legend")).to_have_text("Ada")
    expect(again.layer("ships", ".filter")).to_have_value("name <> 'Bo & #1' AND speed > 5")
    expect(again.layer("other", ".shown")).not_to_be_checked()


def test_a_garbled_address_gives_the_usual_view(geowake, server, open_map):
    load_ships(geowake)
    page = open_map(server.url, "view=x,1&at=soon&span=-1h&speed=0s&type=no&id=1&colour.ships=no")
    page.counts("ships", 2)
    expect(page("#live")).to_have_attribute("aria-pressed", "true")


def test_an_expired_recording_is_found_in_the_past(geowake, server, open_map):
    load_ships(geowake)
    geowake("alter", "ships", "--expire", "5m")
    page = open_map(server.url)
    expect(page.layer("ships", ".note")).to_contain_text("Drag time back")
    page.enter(page("#clock"), at(10))
    page.shows(ada(10), bo(10))


def test_what_stays_put_is_shown_in_an_older_recording(geowake, server, open_map):
    load_ships(geowake)
    geowake("create", "seas", "--spec", "*geom:Geometry")
    geowake("put", "seas", "1", "POLYGON ((-3 -2, 3 -2, 3 2, -3 2, -3 -2))")
    geowake("create", "ports", "--spec", "*geom:Point")
    geowake("put", "ports", "1", "POINT (8 0)")
    page = open_map(server.url, f"{VIEW}&at={at(2)}")
    page.shows(ada(2), (2, 1), (8, 0))
    expect(page("#to")).to_have_text("2020-06-30 12:10:00")
    page.click(2, 1)
    expect(page("#details h2")).to_have_text("1")
    expect(page("#follow")).to_be_hidden()


def test_one_layer_among_older_ones_plays_its_own_history(geowake, server, open_map):
    load_ships(geowake)
    geowake("create", "storms", "--spec", SPEC, "--time", "time")
    geowake("put", "storms", "1", "POINT (0 0)", "time=1900-01-01T00:00:00Z")
    page = open_map(server.url, f"{VIEW}&at=1950-01-01")
    expect(page.layer("ships", ".note")).to_have_text("Begins at 2020-06-30 12:00:00.")
    page.layer("ships", ".replay").click()
    expect(page("#from")).to_have_text("2020-06-30 12:00:00")
    page.counts("ships", 2)
    page.wait(lambda: page("#clock").input_value() > "2020-06-30 12:00:01")
    page("#play").click()  # The address keeps the time only once it stands still.
    page.wait(lambda: (page.kept("at") or "") > "2020-06-30T12:00:01")
