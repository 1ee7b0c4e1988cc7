"""One Chromium for the session, and a fresh profile for each page."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.server import DEADLINE_S, Server
from web.page import MapPage

# The first draws no windows, and so takes much less time.
PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser"]
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def browser():
    path = next(filter(None, map(shutil.which, PROGRAMS)), None)
    assert path, "Chromium is not on the PATH"
    expect.set_options(timeout=DEADLINE_S * 1000)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def server(geowake):
    with Server(geowake) as running:
        yield running


@pytest.fixture
def open_map(browser):
    """Opens the page, and at the end checks its console. Ask for it after `server`."""
    pages = []

    def open_page(url, fragment="", **options):
        pages.append(MapPage(browser, f"{url}/map#{fragment}".removesuffix("#"), **options))
        return pages[-1]

    yield open_page
    errors = [error for page in pages for error in page.close()]
    assert not errors
