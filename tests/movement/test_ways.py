"""The commands, HTTP and Python give the same rows, and only of the fixes that may be seen."""

import io
import json
from types import SimpleNamespace

import geowake as package
import pyarrow as pa
import pyarrow.csv
import pytest
import shapely
from movement.fleets import START, WORLDS
from movement.naive import MINUTE, Fleet
from movement.rows import GEOMETRIES, assert_encounters, assert_rows, load, load_zones, rows_of
from support.features import bearer
from support.programs import Geowake
from support.server import Server

WORLD = WORLDS["Austin"]
PUBLIC, NAVY, VANS_ONLY = "1" * 16, "2" * 16, "3" * 16
SPAN = {"start": "2024-03-30T22:30:00Z", "end": "2024-03-30T23:45:00Z"}
QUESTIONS = [
    ("trips", {"max_gap": "3m", "stop_radius": "60m", "stop_duration": "2m"}),
    ("stops", {"keep_spikes": True, "id": ["v3,v4", "v5"], **SPAN}),
    ("trips", {"start": "2024-03-30T23:30", "time_zone": "Europe/Oslo", "end": "2024-03-31"}),
    ("distance", {"every": "1d", "time_zone": "Europe/Oslo"}),
    ("visits", {"zones": "yards", "sort": "-duration,feature,zone", "limit": 20}),
    ("encounters", {"within": "80m", "moving": True, **SPAN}),
    ("encounters", {"within": "80m", "with_": "boats"}),
    ("track", {"line": True, "simplify": "25m", "id": ["v3", "v4"]}),
    ("query", {"at": "2024-03-30T22:30:07Z", "interpolate": True, "sort": "fid"}),
]


def is_hidden(record):
    """One van always, and the others for half an hour."""
    return record[0] == "v4" or 20 * MINUTE <= record[1] - START < 50 * MINUTE


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ways")
    geowake = Geowake(folder / "data")
    options = {"brokers": "", "catalog": geowake.env["GEOWAKE_CATALOG"]}
    fleet = Fleet(WORLD.space, WORLD.records(5), keep_spikes=True)
    records = [(id, *fix) for id, track in fleet.tracks.items() for fix in track.fixes]
    zones = WORLD.zones(5)
    tokens = [
        {"token": PUBLIC, "read": ["*"]},
        {"token": NAVY, "read": ["*"], "authorizations": ["navy"]},
        {"token": VANS_ONLY, "read": ["vans"]},
    ]
    (folder / "tokens").write_text(json.dumps({"tokens": tokens}))
    with package.Store(geowake.data, authorizations="navy", **options) as navy:
        load(navy, [each for each in records if not is_hidden(each)], name="vans")
        load(navy, [each for each in records if is_hidden(each)], name="vans", label="navy")
        load(navy, WORLD.records(6, vehicles=5, prefix="b"), name="boats")
        load_zones(navy, {"secret": zones["z0"]}, name="yards", label="navy")
        load_zones(navy, zones, name="yards")
        with (
            package.Store(geowake.data, **options) as public,
            Server(geowake, "--tokens", folder / "tokens") as server,
        ):
            yield SimpleNamespace(
                geowake=geowake,
                server=server,
                stores={PUBLIC: public, NAVY: navy},
                records=records,
                zones=zones,
            )


def rows_of_csv(text, like):
    kinds = {each.name: each.type for each in like if each.name not in GEOMETRIES}
    options = pyarrow.csv.ConvertOptions(column_types=kinds)
    table = pyarrow.csv.read_csv(io.BytesIO(text.encode()), convert_options=options)
    assert table.column_names == like.names
    for place, name in enumerate(like.names):
        if name in GEOMETRIES:
            shapes = shapely.to_wkb(shapely.from_wkt(table[name].to_pylist()))
            table = table.set_column(place, name, pa.array(shapes, pa.binary()))
    return rows_of(SimpleNamespace(to_arrow=lambda: table))


def spelled(options):
    names = {"start": "from", "end": "to", "with_": "with"}
    return {names.get(key, key.replace("_", "-")): value for key, value in options.items()}


def by_command(site, job, options):
    given = spelled(options)
    ids = [id if job == "track" else f"--id={id}" for id in given.pop("id", [])]
    words = [f"--{key}" if value is True else f"--{key}={value}" for key, value in given.items()]
    return site.geowake(job, "vans", *ids, *words, "--auths=navy").stdout


def by_http(site, job, options, token, status=None):
    given = {
        k.replace("sort", "sortby"): "true" if v is True else v for k, v in spelled(options).items()
    }
    path = f"/collections/vans/{'items' if job == 'query' else job}"
    return site.server.get(path, status, params={**given, "f": "csv"}, **bearer(token)).text


@pytest.mark.parametrize(("job", "options"), QUESTIONS)
def test_every_way_gives_the_same_rows(site, job, options):
    tables = {token: getattr(store["vans"], job)(**options) for token, store in site.stores.items()}
    like, wanted = tables[NAVY].to_arrow().schema, rows_of(tables[NAVY])
    assert wanted and wanted != rows_of(tables[PUBLIC])
    assert rows_of_csv(by_command(site, job, options), like) == wanted
    for token, table in tables.items():
        assert rows_of_csv(by_http(site, job, options, token), like) == rows_of(table)


@pytest.mark.parametrize("token", [PUBLIC, NAVY], ids=["public", "navy"])
def test_a_hidden_fix_is_as_if_it_had_never_been(site, token):
    vans = site.stores[token]["vans"]
    fleet = Fleet(
        WORLD.space, [each for each in site.records if token == NAVY or not is_hidden(each)]
    )
    zones = site.zones | ({"secret": site.zones["z0"]} if token == NAVY else {})
    assert_rows(rows_of(vans.stops()), fleet.stops())
    assert_rows(rows_of(vans.trips()), fleet.trips())
    assert_rows(rows_of(vans.distance()), fleet.distance())
    assert_rows(rows_of(vans.visits(zones="yards")), fleet.visits(zones))
    assert_encounters(rows_of(vans.encounters(within=80)), fleet.encounters(80), 80, fleet)
    for time in range(START + 20 * MINUTE - 1, START + 55 * MINUTE, 5 * MINUTE):
        places = {id: track.position(time) for id, track in fleet.tracks.items()}
        found = rows_of(vans.query(at=time, interpolate=True, sort="fid"))
        assert_rows(found, [{"fid": id, "geom": [each]} for id, each in places.items() if each])


def test_a_token_must_be_allowed_to_read_the_other_type(site):
    by_http(site, "encounters", {"within": "80m"}, VANS_ONLY)
    by_http(site, "encounters", {"within": "80m", "with_": "boats"}, VANS_ONLY, 403)
    by_http(site, "visits", {"zones": "yards"}, VANS_ONLY, 403)
