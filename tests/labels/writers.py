"""Every way into the store. Each function takes a step, and says whether any of it was refused."""

from collections.abc import Callable
from dataclasses import dataclass

from labels.model import Version
from labels.world import PUBLIC_ZONE, longitude, stamp, time_of

ITEMS = "/collections/ships/items"


@dataclass
class Step:
    path: "Path"
    auths: str
    label: str | None
    rows: list[Version]


def is_refused(result):
    assert result.returncode == 0 or "label" in result.stderr, result.stderr
    return result.returncode != 0


def label_words(step, word="--label"):
    return [] if step.label is None else [word, step.label]


def record(row):
    return {"name": row.name, "dtg": stamp(row.second), "geom": f"POINT ({longitude(row)} 1)"}


def csv_of(step):
    lines = [f"{row.fid},{row.name},{stamp(row.second)},{longitude(row)},1\n" for row in step.rows]
    return "fid,name,dtg,lon,lat\n" + "".join(lines)


def feature_of(row):
    geometry = {"type": "Point", "coordinates": [longitude(row), 1]}
    properties = {"name": row.name, "dtg": stamp(row.second)}
    return {"type": "Feature", "id": row.fid, "geometry": geometry, "properties": properties}


def in_c(world, step, *words):
    return "refused" in world.output(step.auths, *words, program="label-client")


def c_put(world, step):
    words = label_words(step, "label")
    for row in step.rows:
        words += ["put", row.fid, row.name, int(time_of(row.second).timestamp()) * 1000]
        words.append(longitude(row))
    return in_c(world, step, *words)


def c_delete(world, step):
    return in_c(world, step, *(word for row in step.rows for word in ["delete", row.fid]))


def c_clear(world, step):
    return in_c(world, step, "clear")


def command_put(world, step):
    (row,) = step.rows
    values = [record(row)["geom"], f"name={row.name}", f"dtg={stamp(row.second)}"]
    return is_refused(world.call(step.auths, "put", "ships", row.fid, *values, *label_words(step)))


def command_delete(world, step):
    return is_refused(world.call(step.auths, "delete", "ships", step.rows[0].fid))


def command_clear(world, step):
    return is_refused(world.call(step.auths, "clear", "ships"))


def command_ingest(world, step):
    words = ["ingest", "ships", "-", *label_words(step)]
    return is_refused(world.call(step.auths, *words, stdin=csv_of(step)))


def in_python(world, step, act):
    from geowake import DeniedError

    try:
        act(world.stores[step.auths]["ships"])
    except DeniedError:
        return True
    return False


def table_of(records):
    import pyarrow

    return pyarrow.Table.from_pylist(records)


def python_write(world, step):
    table = table_of([{"fid": row.fid, **record(row)} for row in step.rows])
    return in_python(
        world, step, lambda ships: ships.write(table, geometry="geom", label=step.label)
    )


def python_delete(world, step):
    return in_python(world, step, lambda ships: ships.delete(step.rows[0].fid))


def python_clear(world, step):
    return in_python(world, step, lambda ships: ships.clear())


def over_http(world, step, method, path, refusals=(403,), **options):
    params = {"label": step.label}
    answer = world.request(step.auths, method, path, params=params, **options)
    assert answer.ok or answer.status_code in refusals, answer.text
    return not answer.ok


def http_put(world, step):
    (row,) = step.rows
    return over_http(world, step, "PUT", f"{ITEMS}/{row.fid}", json=feature_of(row))


def http_post(world, step):
    return over_http(world, step, "POST", ITEMS, (403, 409), json=feature_of(step.rows[0]))


def http_delete(world, step):
    return over_http(world, step, "DELETE", f"{ITEMS}/{step.rows[0].fid}", (403, 404))


def http_ingest(world, step):
    return over_http(
        world, step, "POST", "/collections/ships/ingest", (403, 422), data=csv_of(step)
    )


def http_clear(world, step):
    return over_http(world, step, "POST", "/collections/ships/clear")


def type_sink(world, step):
    records = [{"fid": row.fid, **record(row)} for row in step.rows]
    return bool(world.run(step.auths, {"file": "-"}, {"type": "ships"}, records=records))


def subjects_sink(world, step):
    records = [
        {"ingestionId": f"{row.fid}${name}", "value": value, "date": stamp(row.second)}
        for row in step.rows
        for name, value in [("geom", record(row)["geom"]), ("note", row.name)]
    ]
    sink = {"subjects": "ships", "auto_create": True}
    return bool(world.run(step.auths, {"file": "-"}, sink, records=records))


def from_another_type(world, step):
    rows = [{"fid": row.name, "ship": row.fid, **record(row)} for row in step.rows]
    world.stores[""]["feed"].write(table_of(rows), geometry="geom")
    names = ", ".join(f"'{row.name}'" for row in step.rows)
    stages = [{"filter": f"name IN ({names})"}, {"map": {"$id": "ship", "*": True}}]
    return bool(world.run(step.auths, {"type": "feed"}, {"type": "ships"}, *stages))


def from_a_window(world, step):
    """Its source is a file, and only its fences come from the store."""
    (row,) = step.rows
    window = {"assigner": "tumbling", "size": "1h", "type": "processing_time", "key": "ship"}
    window |= {
        "fences": "zones",
        "aggregates": {name: f"first({name})" for name in ["name", "dtg"]},
    }
    rules = {"$id": "ship", "name": "name", "dtg": "dtg", "geom": {"value": record(row)["geom"]}}
    stages = [
        {"map": {"*": True, "geom": {"from": "geom", "as": "Geometry"}}},
        {"window": window},
        {"filter": f"fence = '{PUBLIC_ZONE}'"},
        {"map": rules},
    ]
    records = [{"ship": row.fid, **record(row)}]
    return bool(world.run(step.auths, {"file": "-"}, {"type": "ships"}, *stages, records=records))


@dataclass
class Path:
    write: Callable
    verb: str  # put, post, merge, derive, delete or clear
    most_rows: int = 1
    names_labels: bool = False
    has_token: bool = False
    is_all_or_none: bool = False

    def __repr__(self):
        return self.write.__name__


PATHS = [
    Path(c_put, "put", 6, names_labels=True),
    Path(c_delete, "delete", 2),
    Path(c_clear, "clear"),
    Path(command_put, "put", names_labels=True),
    Path(command_delete, "delete"),
    Path(command_clear, "clear"),
    Path(command_ingest, "put", 6, names_labels=True),
    Path(python_write, "put", 3, names_labels=True, is_all_or_none=True),
    Path(python_delete, "delete"),
    Path(python_clear, "clear"),
    Path(http_put, "put", names_labels=True, has_token=True),
    Path(http_post, "post", names_labels=True, has_token=True),
    Path(http_delete, "delete", has_token=True),
    Path(http_ingest, "put", 6, names_labels=True, has_token=True),
    Path(http_clear, "clear", has_token=True),
    Path(type_sink, "put", 6),
    Path(subjects_sink, "merge", 4),
    Path(from_another_type, "derive", 4),
    Path(from_a_window, "derive"),
]
