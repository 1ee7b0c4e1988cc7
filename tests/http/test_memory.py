"""All requests share one memory budget."""

import re
import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.crowd import await_metric, begin, metric, send
from support.programs import SANITIZED, Geowake
from support.server import Server, wait_until

FLEET = "/collections/fleet"
COUNT, CLIENTS, BUDGET = 150_000, 32, 128 << 20


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    geowake = Geowake(tmp_path_factory.mktemp("fleet") / "data")
    rows = "".join(f"{n},{n * 7919 % COUNT},{n % 359 - 179},{n % 83}\n" for n in range(COUNT))
    geowake("ingest", "fleet", "-", "--id", "id", stdin="id,speed,lon,lat\n" + rows)
    return geowake


def memory(server, field):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) << 10


@pytest.mark.parametrize(
    "path",
    [
        "history?properties=speed&f=csv",
        "items?at=29{:02}-01-01&limit=1",
        "items?sortby=speed,id,fid&limit=30000&properties=speed&f=csv",
    ],
)
def test_requests_wait_their_turn_under_a_cap_on_memory(fleet, path):
    def ask(i):
        with send(server, f"{FLEET}/{path.format(i)}") as connection, begin(connection) as answer:
            answer.read()
            return answer.status

    with Server(fleet, "--max-memory", BUDGET, "--query-timeout", "1h") as server:
        server.get(f"{FLEET}/items/1")
        at_rest = memory(server, "VmRSS")
        # The system counts all of each thread's stack, of which little is ever used.
        stack = resource.prlimit(server.process.pid, resource.RLIMIT_STACK)[0]
        cap = memory(server, "VmData") + BUDGET + (2 * CLIENTS + 8) * max(stack, 2 << 20)
        if not SANITIZED:  # ASan takes memory of its own, and keeps what has been freed.
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))
        Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")
        with ThreadPoolExecutor(CLIENTS) as clients:
            assert list(clients.map(ask, range(CLIENTS))) == [200] * CLIENTS
        assert SANITIZED or memory(server, "VmHWM") - at_rest < BUDGET
        assert metric(server, "memory_peak_bytes") > BUDGET / 8


def test_what_could_never_fit_is_refused_without_waiting(fleet):
    path = "items?at=now&bbox=-180,-90,180,90"
    with Server(fleet, "--max-memory", "64MiB", "--query-timeout", "1h") as server:
        assert "at most 27.0 MiB of the server's memory" in server.get(f"{FLEET}/{path}", 503).text
        assert metric(server, "limit_refusals_total", "memory_bytes") == 1
        assert server.get(f"{FLEET}/items/7/history").json()["features"]
        assert len(server.get(f"{FLEET}/history?limit=1").json()["features"]) == 1


def test_memory_is_given_back_when_clients_go(fleet):
    with Server(fleet, "--max-memory", BUDGET, "--query-timeout", "1h") as server:
        clients = [send(server, f"{FLEET}/history?f=geojsonl") for _ in range(CLIENTS)]
        wait_until(lambda: metric(server, "limit_waiting", "memory_bytes"))
        for each in clients:
            each.close()
        await_metric(server, 1, "limit_used", "workers")
        wait_until(lambda: metric(server, "limit_used", "memory_bytes") < 1 << 20)


def test_the_default_budget_follows_the_machine(fleet):
    total = int(Path("/proc/meminfo").read_text().split()[1]) << 10
    with Server(fleet) as server:
        assert 64 << 20 <= metric(server, "limit_capacity", "memory_bytes") < total / 2


def test_a_budget_that_is_too_small_is_refused(fleet):
    words = ("serve", "--listen", "127.0.0.1:0", "--max-memory", "1MiB")
    assert "at least 64 MiB" in fleet(*words, status=1).stderr
