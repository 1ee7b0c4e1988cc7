"""Every way out of the store, with what the model says that each should show."""

import re
import struct
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from labels.clients import CANVAS, following
from labels.model import AUDIENCES, holders_of, shown
from labels.world import READERS, SPEC, ZONES, stamp

WORD = re.compile(r"(?:ship|zone|value)\d{3}x")
BASE, MAP = "/collections/ships", "/map/layers/ships"


@dataclass
class Reading:
    path: str
    text: str
    versions: list  # It has the values of these, and no others.
    names: set = field(default_factory=set)  # Ids that it must have.

    def faults(self, model, auths):
        found = set(WORD.findall(self.text))
        values = {value for each in self.versions for value in each.values()}
        allowed = zones_of(auths).union(*({v.fid, *v.values()} for v in model.history(auths)))
        for fault, words in [
            ("leaks", found - allowed),
            ("lacks", (values | self.names) - found),
            ("has too", {word for word in found & allowed if word.startswith("value")} - values),
        ]:
            if words:
                yield auths, self.path, fault, sorted(words)


@dataclass
class Count:
    path: str
    number: int
    versions: list

    def faults(self, _model, auths):
        if excess := self.number - len(self.versions):
            yield auths, self.path, "leaks" if excess > 0 else "lacks", abs(excess)


def zones_of(auths):
    return {zone for zone, label in ZONES.items() if auths in AUDIENCES[label]}


def fenced(model, auths):
    """The ids that a fence run must tell of."""
    present = {each.fid for each in model.present(auths)}
    return present | zones_of(auths) if present else set()


def versions_of(fid, versions):
    return [each for each in versions if each.fid == fid]


def by_commands(world, auths, second, fid):
    model = world.model
    present, history = model.present(auths), model.history(auths)
    for words, versions in [
        (["query", "ships"], present),
        (["query", "recent", "--format", "geojson"], present),
        (["query", "ships", "--at", stamp(second)], model.at(second, auths)),
        (["query", "ships", "--group-by", "name,note"], present),
        (["history", "ships"], history),
        (["history", "recent"], history),
        (["history", "ships", "--group-by", "name,note"], history),
        (["track", "ships", fid], versions_of(fid, history)),
    ]:
        yield Reading(" ".join(words), world.output(auths, *words), versions)
    yield Count("--count", int(world.output(auths, "query", "ships", "--count")), present)
    events = world.output(auths, "fence", "ships", "--fences", "zones")
    yield Reading("fence", events, [], fenced(model, auths))
    yield Reading("C", world.output(auths, program="label-client"), present)
    yield Reading("pipeline", world.run(auths, {"type": "ships"}, {"file": "-"}), history)
    events = world.run(auths, {"type": "recent"}, {"file": "-"}, {"fence": {"fences": "zones"}})
    yield Reading("fence stage", events, [], fenced(model, auths))


def by_python(world, auths, second, fid):
    model, ships = world.model, world.stores[auths]["ships"]
    with ships.live() as live:
        for path, table, versions in [
            ("live", live.query(), model.present(auths)),
            ("replay", ships.query(at=stamp(second)), model.at(second, auths)),
            ("history", ships.history(), model.history(auths)),
            ("track", ships.track(fid), versions_of(fid, model.history(auths))),
        ]:
            yield Reading(f"Python's {path}", str(table.to_arrow().to_pylist()), versions)


def by_http(world, auths, second, fid):
    def ask(path, **params):
        answer = world.request(auths, "GET", path, params=params)
        assert answer.ok or (answer.status_code == 404 and fid in path), answer.text
        return answer.content if answer.ok else b""

    model, then = world.model, {"at": stamp(second)}
    present, past, history = model.present(auths), model.at(second, auths), model.history(auths)
    for path, params, versions in [
        *((f"{BASE}/items", {"f": f}, present) for f in ["json", "geojsonl", "csv"]),
        (f"{BASE}/items", {"near": "1,1"}, present),
        (f"{BASE}/items", then, past),
        (f"{BASE}/items/{fid}", {}, versions_of(fid, present)),
        (f"{BASE}/items/{fid}/history", {}, versions_of(fid, history)),
        (f"{BASE}/history", {}, history),
        (f"{BASE}/groups", {"group-by": "name,note"}, present),
        (f"{BASE}/history/groups", {"group-by": "name,note", "zones": "zones"}, history),
        (f"{BASE}/tiles/0/0/0", {}, present),
        (f"{BASE}/tiles/0/0/0", then, past),
        ("/collections/recent/items", {}, present),
        (f"{MAP}/rows", {}, present),
        (f"{MAP}/rows", then, past),
    ]:
        yield Reading(f"{path} {params}", ask(path, **params).decode("latin-1"), versions)
    yield Reading("object view", ask("/views/Ships").decode(), present, fenced(model, auths))
    frames = [ask(f"{MAP}/positions", **CANVAS, label=name) for name in ["name", "note"]]
    yield Reading("map positions", b"".join(frames).decode("latin-1"), present)
    frame = ask(f"{MAP}/wakes", **CANVAS)
    yield Count("map wakes", (len(frame) - 4 - struct.unpack_from("<I", frame)[0]) // 12, history)


def read_all(world, second, fid):
    """Gives the names of the paths, and their faults."""

    def read(auths):
        kinds = [by_commands, by_python, by_http]
        return [(auths, each) for kind in kinds for each in kind(world, auths, second, fid)]

    with ThreadPoolExecutor() as pool:
        readings = [each for some in pool.map(read, READERS) for each in some]
    faults = [fault for auths, each in readings for fault in each.faults(world.model, auths)]
    return {each.path for _, each in readings}, faults


def derive_and_read(world, maker):
    """Fence runs of every reader, and pipelines of `maker`, write types that all then read."""
    model, ships = world.model, {"type": "ships"}
    window = {"assigner": "tumbling", "size": "1h", "type": "processing_time", "key": "dtg"}
    window |= {"fences": "zones", "aggregates": {"name": "first(name)", "note": "first(note)"}}

    def make_visits():
        for auths in READERS[::-1]:
            world.output(auths, "fence", "ships", "--fences", "zones", "--into", "visits")

    def make_totals():
        sink = {"type": "totals", "spec": "name:String,note:String,fence:String"}
        assert not world.run(maker, ships, sink, {"window": window})

    def make_copies():
        source = ships
        if world.topics:
            source = {"topic": world.topics.create("relay")}
            assert not world.run(maker, ships, source)
        changes = {"map": {"$id": "dtg", "*": True}}
        world.run(maker, source, {"type": "copies", "spec": SPEC}, changes)

    with ThreadPoolExecutor() as pool:
        for made in [pool.submit(each) for each in (make_visits, make_totals, make_copies)]:
            made.result()
    for auths in READERS:
        made = model.history(maker) if auths in holders_of(maker) else []
        for name, versions, names in [
            ("visits", [], fenced(model, auths)),
            ("totals", made, zones_of(maker) if made else set()),
            ("copies", made, set()),
        ]:
            text = str(world.stores[auths][name].history().to_arrow().to_pylist())
            yield from Reading(name, text, versions, names).faults(model, auths)


def start_listeners(world, auths):
    """Gives each path with an iterator of what it hears."""
    words = ["listen", "ships", "--format", "geojsonl", "--auths", auths]
    yield "listen", world.stack.enter_context(following(world.geowake, *words))
    yield "Python's events", world.stack.enter_context(world.stores[auths]["ships"].events(idle=60))
    stream = world.stack.enter_context(world.request(auths, "GET", f"{BASE}/stream", stream=True))
    lines = stream.iter_lines(chunk_size=None)
    assert b"event: ready" in lines
    yield "stream", lines


def hear(world, auths, path, events, last_values):
    """Reads until each partition's last value has come."""
    text = ""
    for event in events:
        text += str(event)
        if all(value in text for value in last_values):
            break
    return Reading(path, text, shown(world.model.news, auths)).faults(world.model, auths)
