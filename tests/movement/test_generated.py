"""Generated fleets, against the naive implementation and against the product's own whole run."""

import random
from collections import Counter, defaultdict
from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import pytest
from movement.fleets import START, WORLDS
from movement.meos import assert_meos_agrees
from movement.naive import MINUTE, SUMS, Fleet
from movement.rows import assert_encounters, assert_rows, in_order, load, load_zones, rows_of

RULES = [
    ({}, {}),
    ({"max_gap": "3m", "keep_spikes": True}, {"max_gap": 180, "keep_spikes": True}),
    ({"stop_radius": "35m", "stop_duration": "1m"}, {"stop_radius": 35, "stop_duration": 60}),
]


@pytest.fixture(scope="module", params=enumerate(WORLDS.values()), ids=WORLDS)
def trial(request, store):
    seed, world = request.param
    records, zones = world.records(seed), world.zones(seed)
    # In several writes, so that corrections and late fixes are not beside what they change.
    fixes = load(store, records[:500], world.crs)
    for first in range(500, len(records), 500):
        load(store, records[first : first + 500], world.crs, fixes.name)
    return SimpleNamespace(
        world=world,
        records=records,
        fixes=fixes,
        zones=zones,
        zones_name=load_zones(store, zones, world.crs),
        fleet=Fleet(world.space, records),
        chance=random.Random(seed),
    )


def some_time(trial):
    """At a fix, beside one, or between two."""
    return trial.chance.choice(trial.records)[1] + trial.chance.choice((0, 0, -1, 1, 7_001))


@pytest.mark.parametrize(("options", "rules"), RULES)
def test_stops_trips_and_distance(trial, options, rules):
    fleet = Fleet(trial.world.space, trial.records, **rules)
    assert len(fleet.stops()) > 10 and len(fleet.trips()) > 10
    assert_rows(rows_of(trial.fixes.stops(**options)), fleet.stops())
    assert_rows(rows_of(trial.fixes.trips(**options)), fleet.trips())
    assert_rows(rows_of(trial.fixes.distance(**options)), fleet.distance())


def test_the_fleet_has_every_fault(trial):
    tracks = trial.fleet.tracks.values()
    assert sum(len(track.spikes) for track in tracks) > 5
    assert {leg.is_stopped for each in tracks for leg in each.legs if leg.is_silent} == {
        True,
        False,
    }
    assert sum(len(track.fixes) + len(track.spikes) for track in tracks) < len(trial.records) - 20


def test_visits(trial):
    wanted = trial.fleet.visits(trial.zones)
    assert len(wanted) > 100
    assert_rows(rows_of(trial.fixes.visits(zones=trial.zones_name)), wanted)


@pytest.mark.parametrize(("within", "moving"), [(50, False), (400, False), (120, True)])
def test_encounters(trial, within, moving):
    found = rows_of(trial.fixes.encounters(within=within, moving=moving))
    assert len(found) > 10
    wanted = trial.fleet.encounters(within, moving=moving)
    assert_encounters(found, wanted, within, trial.fleet, metres=trial.world.slack)


def test_encounters_with_another_type(store, trial):
    records = trial.world.records(99, vehicles=5)  # Some ids are in both.
    others, name = Fleet(trial.world.space, records), load(store, records, trial.world.crs).name
    found = rows_of(trial.fixes.encounters(within=80, with_=name))
    assert len(found) > 10
    wanted = trial.fleet.encounters(80, others)
    assert_encounters(found, wanted, 80, trial.fleet, others, trial.world.slack)


def test_positions(trial):
    for _ in range(25):
        time = some_time(trial)
        places = {id: track.position(time) for id, track in trial.fleet.tracks.items()}
        found = rows_of(trial.fixes.query(at=time, interpolate=True, sort="fid"))
        assert_rows(found, [{"fid": id, "geom": [each]} for id, each in places.items() if each])


@pytest.mark.parametrize("tolerance", [None, 25, 2000])
def test_lines(trial, tolerance):
    options = {"simplify": tolerance} if tolerance else {}
    found = rows_of(trial.fixes.track(line=True, **options))
    found.sort(key=lambda row: row["fid"])
    for row, (id, track) in zip(found, trial.fleet.tracks.items(), strict=True):
        assert row["fid"] == id
        length = sum(leg.length for leg in track.legs if not leg.is_silent)
        assert row["distance"] == pytest.approx(length, abs=0.001)
        runs = track.lines(tolerance)
        if len(runs) > 1:  # A part of a line needs two points.
            runs = [run * 2 if len(run) == 1 else run for run in runs]
        places = [fix.place for run in runs for fix in run]
        assert [point for point in row["geom"] if abs(point[0]) != 180] == places


def test_a_span_gives_the_rows_of_the_whole_run_that_overlap_it(trial):
    fixes = trial.fixes
    visits = partial(fixes.visits, zones=trial.zones_name)
    encounters = partial(fixes.encounters, within=100)
    moving = partial(encounters, moving=True, stop_duration="12m")
    for ask in fixes.stops, fixes.trips, visits, encounters, moving:
        whole = in_order(rows_of(ask()))
        for _ in range(8):
            start = some_time(trial)
            end = start + trial.chance.choice((0, 1, MINUTE, 10 * MINUTE, 90 * MINUTE))
            wanted = [row for row in whole if row["start_time"] <= end and start <= row["end_time"]]
            assert in_order(rows_of(ask(start=start, end=end))) == wanted, (ask, start, end)


def test_some_features_have_the_rows_that_they_have_among_all(trial):
    ids = ["v3", "v5", "v8"]
    for ask in trial.fixes.stops, trial.fixes.trips, trial.fixes.distance:
        wanted = [row for row in rows_of(ask()) if row["feature"] in ids]
        assert in_order(rows_of(ask(id=ids))) == in_order(wanted)


def test_the_encounters_of_one_feature_are_with_any_other(trial):
    def pairs(**options):
        rows = rows_of(trial.fixes.encounters(within=400, **options))
        return sorted(
            (*sorted((r["feature"], r["other"])), r["start_time"], r["closest"]) for r in rows
        )

    assert pairs(id="v5") == [each for each in pairs() if "v5" in each] != []


def assert_add_up(rows, fleet):
    """Each row may be rounded by half a millimetre."""
    sums = defaultdict(Counter)
    for row in rows:
        sums[row["feature"]].update({name: row[name] for name in SUMS} | {"rows": 1})
    for id, track in fleet.tracks.items():
        found = {name: sums[id][name] for name in SUMS}
        assert found == pytest.approx(track.distance(), abs=0.001 * (1 + sums[id]["rows"])), id


@pytest.mark.parametrize(
    ("every", "time_zone"),
    [("100s", "UTC"), ("7m", "UTC"), ("1h", "+05:45"), ("1d", "Europe/Oslo")],
)
def test_buckets_add_up_to_the_whole(trial, every, time_zone):
    found = rows_of(trial.fixes.distance(every=every, time_zone=time_zone))
    assert_add_up(found, trial.fleet)
    for row in found:
        track = trial.fleet.tracks[row["feature"]]
        wanted = track.distance(row["start_time"], row["end_time"])
        del wanted["spikes"]  # Each is counted with its leg.
        assert_rows([row], [wanted])


def test_adjoining_spans_add_up_to_the_whole(trial):
    spikes = [fix.time for track in trial.fleet.tracks.values() for fix in track.spikes]
    edges = sorted({START - 1, *(some_time(trial) for _ in range(12)), spikes[0] + 1, 2 * START})
    spans = [rows_of(trial.fixes.distance(start=a, end=b)) for a, b in pairwise(edges)]
    assert_add_up([row for rows in spans for row in rows], trial.fleet)


def test_pymeos_agrees_on_a_plane(store):
    world = WORLDS["local"]
    records = world.records(7)
    times = [record[1] + number % 2 * 777 for number, record in enumerate(records[::40])]
    fixes, fleet = load(store, records, world.crs), Fleet(world.space, records)
    assert_meos_agrees(fixes, fleet, times, metres=0.002)
