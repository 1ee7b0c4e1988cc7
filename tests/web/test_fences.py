"""Fences and their events; and use with the keyboard or a finger alone."""

import json

import pytest
from playwright.sync_api import expect
from web.ships import VIEW, ada, bo, load_ships


def test_fence_events_are_listed_up_to_the_time_shown(geowake, server, open_map):
    load_ships(geowake)
    geowake("create", "zones", "--spec", "*geom:Polygon")
    geowake("put", "zones", "dock", "POLYGON ((-3 2,3 2,3 8,-3 8,-3 2))")
    span = ["--from", "2020-06-30T12:00:00Z"]
    geowake("fence", "ships", "--fences", "zones", *span, "--into", "alerts")
    page = open_map(server.url, VIEW)
    expect(page("#events li span")).to_have_text(["ada exit dock", "ada enter dock"])
    page.enter(page("#clock"), "2020-06-30 12:05")
    expect(page("#events li span")).to_have_text(["ada enter dock"])
    page.counts("alerts", 1)
    # The fence was made today, long after the recording.
    expect(page.layer("zones", ".note")).to_have_text("Shown as it is now.")
    page.shows((2, 3))
    page("#events button").click()
    expect(page.attribute("event")).to_have_text("enter")


def stored(geowake, name):
    return json.loads(geowake("query", name, "--format", "geojson").stdout)["features"]


def test_a_fence_is_drawn_saved_and_deleted(geowake, server, open_map):
    geowake("create", "zones", "--spec", "name:String,*geom:MultiPolygon")
    geowake("put", "zones", "old", "MULTIPOLYGON (((20 20,21 20,21 21,20 20)))")
    page = open_map(server.url, VIEW)
    page("#draw").click()
    corners = [(0, 0), (8, 0), (8, 6)]
    for corner in corners[:2]:
        page.click(*corner)
    name = page("#fence input")
    page.enter(name, "old")
    expect(page("#fence .problem")).to_contain_text("at least 3 corners")
    page.click(*corners[2])
    page.click(-5, -5)
    page("#undo").click()
    page.enter(name, "old")
    expect(page("#fence .problem")).to_have_text("zones already has old.")
    page.enter(name, "Pier 5/é")
    page.shows((7, 1))

    (fence,) = [f for f in stored(geowake, "zones") if f["id"] == "Pier 5/é"]
    assert fence["properties"]["name"] == "Pier 5/é"
    ((ring,),) = fence["geometry"]["coordinates"]
    assert ring == [pytest.approx(corner, abs=0.1) for corner in [*corners, corners[0]]]

    page.click(7, 1)
    page.page.once("dialog", lambda dialog: dialog.accept())
    page("#delete").click()
    page.shows(but_not=[(7, 1)])
    assert [feature["id"] for feature in stored(geowake, "zones")] == ["old"]


def test_a_first_fence_makes_its_type_and_raises_events(geowake, server, open_map):
    load_ships(geowake)
    page = open_map(server.url, VIEW)
    page("#draw").click()
    page("#fence select").select_option(label="Line in fences (new)")
    page.click(1, 0)
    page.click(1, 9)
    page.enter(page("#fence input"), "gate")
    note = page.layer("fences", ".note")
    expect(note).to_contain_text("geowake fence ships --fences fences --follow --into events")
    geowake("fence", "ships", "--fences", "fences", "--into", "events")
    expect(page("#events li span")).to_have_text(["ada cross gate"])
    expect(note).to_be_hidden()


def test_a_point_with_a_radius_is_a_circle_even_from_outside_the_view(geowake, server, open_map):
    geowake("create", "ports", "--spec", "Radius:String,*geom:Point")
    geowake("put", "ports", "near", "POINT (0 0)", "Radius=300nmi")  # 4.99 degrees of longitude
    geowake("put", "ports", "far", "POINT (60 0)", "Radius=5000000")  # 44.92 degrees
    geowake("put", "ports", "unseen", "POINT (-120 0)", "Radius=1km")
    geowake("put", "ports", "bad", "POINT (0 9)", "Radius=wide")
    page = open_map(server.url, VIEW)
    page.shows((4.85, 0), (0, -4.85), (15.25, 0), (0, 9), but_not=[(5.15, 0), (4, -4), (14.9, 0)])
    page.counts("ports", 3)
    page.click(-3, 2)
    expect(page.attribute("fid")).to_have_text("near")


def test_a_circle_on_a_floor_is_in_its_metres(geowake, server, open_map):
    geowake("create", "desks", "--spec", "radius:Double,*geom:Point", "--crs", "local")
    geowake("put", "desks", "a", "POINT (100 50)", "radius=10")
    page = open_map(server.url, "view=100,50,21")
    page.project = lambda x, y: (x, y)
    page.shows((109.6, 50), but_not=[(110.4, 50), (108, 58)])


def test_the_keyboard_alone_selects_seeks_filters_and_draws(geowake, server, open_map):
    load_ships(geowake)
    geowake("create", "wires", "--spec", "*geom:LineString")
    page = open_map(server.url, "view=10,5,4.5&wake=0s")
    page.shows(ada(10))
    expect(page("#from")).to_have_text("2020-06-30 12:00:00")
    page.press("Tab", "Enter")
    expect(page("#details h2")).to_have_text("Ada")
    page.press("n")
    expect(page("#details h2")).to_have_text("Bo")
    page.press("Escape", ",")
    expect(page("#details")).to_be_hidden()
    expect(page("#clock")).to_have_value("2020-06-30 12:09:54")
    page.press("l", "/", *"speed<5", "Enter")
    page.counts("ships", 1)

    page("#draw").focus()
    page.press("Enter", "Enter", "ArrowRight", "Enter")
    page.enter(page("#fence input"), "gate")
    (wire,) = page.wait(lambda: stored(geowake, "wires"))
    east = 10 + 64 * 360 / 256 / 2**4.5
    assert wire["geometry"]["coordinates"] == [[10, 5], [pytest.approx(east), 5]]


def test_a_phone_shows_the_map_and_takes_taps(geowake, server, open_map):
    load_ships(geowake)
    phone = {"width": 360, "height": 700}
    page = open_map(server.url, viewport=phone, has_touch=True, device_scale_factor=2)
    page.shows(ada(10), bo(10))
    x, y = page.pixel(*ada(10))
    page.page.touchscreen.tap(x - 12, y + 8)
    expect(page("#details h2")).to_have_text("Ada")
    for control in "#play", "#clock", "#live", "#slider", "#span", "#close-details", "#follow":
        expect(page(control)).to_be_in_viewport(ratio=1)
    page("#panel summary").tap()
    expect(page.layer("ships", ".filter")).to_be_in_viewport(ratio=1)


def test_a_phone_on_its_side_has_room_for_the_map(geowake, server, open_map):
    load_ships(geowake)
    size = {"width": 667, "height": 340}
    page = open_map(server.url, f"{VIEW}&type=ships&id=ada", viewport=size, has_touch=True)
    expect(page.attribute("name")).to_be_in_viewport()
    expect(page("#timeline")).to_be_in_viewport(ratio=1)
    assert page("#details").bounding_box()["x"] > size["width"] / 2


def test_a_fence_that_cannot_be_used_is_shown_until_it_is_mended(geowake, server, open_map):
    load_ships(geowake)
    geowake("create", "zones", "--spec", "filter:String,hold:String,*geom:Polygon")
    dock = ["put", "zones", "dock", "POLYGON ((-3 2,3 2,3 8,-3 8,-3 2))"]
    geowake(*dock, "filter=speeed > 20")
    problem = open_map(server.url, VIEW).layer("zones", ".problem")
    expect(problem).to_contain_text("Fence dock is not used: filter, column 1: ")
    expect(problem).to_contain_text("speeed")
    geowake(*dock, "hold=soon")
    expect(problem).to_contain_text("Fence dock is not used: hold: ")
    geowake(*dock, "filter=speed > 20")
    expect(problem).to_be_hidden()
