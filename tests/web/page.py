"""Drives the map page as a user does, and reads what it shows from the pixels of its canvases."""

import math
import re
import time
from urllib.parse import parse_qs

from playwright.sync_api import expect
from support.server import DEADLINE_S

RADIUS_M = 6378137

COLOUR_AT = """([selector, x, y]) => {
  for (const sheet of [...document.querySelectorAll(selector)].reverse()) {
    const { left, top, width } = sheet.getBoundingClientRect();
    if (!width) continue;
    const density = sheet.width / width;
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(sheet, -Math.floor((x - left) * density), -Math.floor((y - top) * density));
    const [red, green, blue, alpha] = copy.getImageData(0, 0, 1, 1).data;
    if (alpha > 22) return `rgb(${red}, ${green}, ${blue})`;
  }
  return null;
}"""


def mercator(x, y):
    return RADIUS_M * math.radians(x), RADIUS_M * math.asinh(math.tan(math.radians(y)))


class MapPage:
    def __init__(self, browser, url, before=None, **options):
        """`before` is given the tab while no map is open, and so no request is under way."""
        self.context = browser.new_context(
            **{"viewport": {"width": 1200, "height": 800}, **options}
        )
        self.context.set_default_timeout(DEADLINE_S * 1000)
        self.page = self.context.new_page()
        self.errors = []
        self.expected_errors = []
        self.project = mercator
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on("console", self.note_message)
        if before:
            before(self.page)
        self.page.goto(url)

    def note_message(self, message):
        if message.type in ("error", "warning"):
            self.errors.append(message.text)

    def close(self):
        """Returns what went wrong in the console."""
        self.context.close()
        return [e for e in self.errors if not any(words in e for words in self.expected_errors)]

    def __call__(self, selector):
        return self.page.locator(selector)

    def wait(self, condition):
        """Unlike a sleep, this lets the page's events in."""
        deadline = time.monotonic() + DEADLINE_S
        while not (result := condition()):
            assert time.monotonic() < deadline, (self.page.url, self.errors)
            self.page.wait_for_timeout(50)
        return result

    def kept(self, name):
        """What the address holds under that name."""
        return parse_qs(self.page.url.partition("#")[2]).get(name, [None])[0]

    def pixel(self, x, y):
        """Where a position belongs on the screen, by the view in the address."""
        *centre, zoom = map(float, self.wait(lambda: self.kept("view")).split(","))
        resolution = 2 * math.pi * RADIUS_M / 256 / 2**zoom
        (east, north), (middle_east, middle_north) = self.project(x, y), self.project(*centre)
        size = self.page.viewport_size
        return (
            size["width"] / 2 + (east - middle_east) / resolution,
            size["height"] / 2 - (north - middle_north) / resolution,
        )

    def colour_at(self, x, y):
        return self.page.evaluate(COLOUR_AT, [".sheet", *self.pixel(x, y)])

    def background_at(self, x, y):
        return self.page.evaluate(COLOUR_AT, ["#map canvas:not(.sheet)", *self.pixel(x, y)])

    def shows(self, *positions, but_not=()):
        self.wait(
            lambda: (
                all(self.colour_at(*position) for position in positions)
                and not any(self.colour_at(*position) for position in but_not)
            )
        )

    def click(self, x, y):
        self.page.mouse.click(*self.pixel(x, y))

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def enter(self, field, text):
        field.fill(text)
        field.press("Enter")

    def layer(self, name, selector):
        return self(f"[data-layer='{name}'] {selector}")

    def counts(self, name, count):
        expect(self.layer(name, ".count")).to_have_text(f"{count:,}")

    def attribute(self, name):
        term = self("#attributes dt").filter(has_text=re.compile(f"^{re.escape(name)}$"))
        return term.locator("+ dd")
