"""Links behind a proxy that encrypts: none may lead a client to send its token in the clear."""

import json
from urllib.parse import urljoin

import pytest
from owslib.ogcapi.features import Features
from owslib.util import Authentication
from support.certificates import make_certificates
from support.features import ITEMS, link, ship
from support.gdal import export
from support.nginx import Nginx
from support.server import Server

TOKEN = "0123456789abcdef"
HOST, PROTO = "proxy_set_header Host $http_host", "proxy_set_header X-Forwarded-Proto $scheme"

# The directives, and whether they tell the server its public address.
PROXIES = {
    "plain": ([], False),
    "version": (["proxy_http_version 1.1"], False),
    "host": ([HOST], False),
    "host without port": (["proxy_http_version 1.1", "proxy_set_header Host $host"], False),
    "scheme": (["proxy_http_version 1.1", PROTO], False),
    "host and scheme": (["proxy_http_version 1.1", HOST, PROTO], True),
    "forwarded": (["""proxy_set_header Forwarded 'for=_a;host="$http_host";proto=https'"""], True),
}


@pytest.fixture
def server(ships, tmp_path):
    tokens = [{"token": TOKEN, "read": ["*"], "write": ["*"]}]
    (tmp_path / "tokens.json").write_text(json.dumps({"tokens": tokens}))
    with Server(ships, "--tokens", tmp_path / "tokens.json", "--max-page", 10) as server:
        server.session.auth = ("me", TOKEN)
        yield server


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    make_certificates(folder)
    return folder


@pytest.fixture(params=PROXIES)
def proxy(request, server, certificates, monkeypatch):
    directives, is_known = PROXIES[request.param]
    server.session.verify = str(certificates / "root.pem")
    for name in "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE":
        monkeypatch.setenv(name, server.session.verify)
    monkeypatch.setenv("no_proxy", "*")
    with Nginx(server.url, *directives, tls=certificates) as proxy:
        proxy.is_known = is_known
        yield proxy


def urls_given(server, root):
    """Every URL that the server makes, resolved as a client does."""
    for path in "/", "/collections", "/collections/ships", ITEMS, f"{ITEMS}/s01":
        for each in server.get(root + path).json()["links"]:
            yield urljoin(root + path, each["href"])
    for path, find in [
        ("/api", lambda document: document["servers"][0]["url"]),
        ("/collections/ships/tiles", lambda document: document["tiles"][0]),
        ("/collections/ships/schema", lambda document: document["$id"]),
    ]:
        yield urljoin(root + path, find(server.get(root + path).json()))
    for response in [
        server.post(root + ITEMS, 201, json=ship(1, 2)),
        server.get(root, 302, headers={"Accept": "text/html"}, allow_redirects=False),
    ]:
        yield urljoin(response.url, response.headers["Location"])
    for each in server.request("HEAD", root + ITEMS).links.values():
        yield urljoin(root + ITEMS, each["url"])


def test_every_url_leads_back_through_the_proxy(server, proxy):
    assert all(url.startswith(proxy.url) for url in urls_given(server, proxy.url))
    next_page = link(server.get(proxy.url + ITEMS).json(), "next")
    assert next_page.startswith(proxy.url + ITEMS if proxy.is_known else ITEMS)


def test_gdal_and_owslib_work_through_it(server, proxy):
    features, fetched = export(proxy.url, "ships", "-oo", f"USERPWD=me:{TOKEN}")
    assert len(features) == 25
    assert all(f"Fetch({proxy.url}" in line for line in fetched)

    client = Features(proxy.url, auth=Authentication("me", TOKEN))
    assert client.feature_collections() == ["ships"]
    assert client.collection_items("ships")["numberMatched"] == 25
    if proxy.is_known:
        assert ITEMS in client.api()["paths"]


@pytest.mark.parametrize(
    ("headers", "start"),
    [
        ({"Host": "fleet.example:PORT"}, "http://fleet.example:PORT/"),
        ({"Host": "localhost:9"}, "http://localhost:9/"),
        ({"Host": "fleet.example"}, "/"),
        ({"Host": "fleet.example:9"}, "/"),
        ({"X-Forwarded-For": "192.0.2.1"}, "/"),
        ({"Host": "fleet.example", "X-Forwarded-Proto": "http"}, "/"),
        (
            {"X-Forwarded-Proto": "https, http", "X-Forwarded-Host": "a.example, b"},
            "https://a.example/",
        ),
        ({"X-Forwarded-Proto": "https", "X-Forwarded-Host": 'a"b'}, "/"),
        ({"Host": "fleet.example", "Forwarded": "for=_a, proto=https"}, "/"),
    ],
)
def test_links_are_in_the_clear_only_for_a_client_that_came_so(server, headers, start):
    port = server.url.rpartition(":")[2]
    headers = {name: value.replace("PORT", port) for name, value in headers.items()}
    assert link(server.get("/", headers=headers).json(), "self") == start.replace("PORT", port)
