"""Runs that follow a feed, and are killed and started again, give the rows of the past."""

from contextlib import ExitStack, contextmanager, suppress

import geowake as package
from movement.fleets import WORLDS
from movement.naive import MINUTE, Fleet
from movement.rows import in_order, load, load_zones, rows_of
from support.server import wait_until

WORLD = WORLDS["antimeridian"]
JOBS = {
    "trips": {},
    "stops": {},
    "distance": {"every": "20m"},
    "visits": {"zones": "yards"},
    "encounters": {"within": "100m"},
    "encounters_with": {"within": "100m", "with_": "boats"},
}


def command_of(job):
    return job.partition("_")[0]


@contextmanager
def following(geowake):
    """Starts every job, and kills them at the end."""
    with ExitStack() as stack:
        for job, options in JOBS.items():
            words = [f"--{name.rstrip('_')}={value}" for name, value in options.items()]
            words += ["--follow", "--lateness=0s", "--into", job]
            process = geowake.start(command_of(job), "vans", *words)
            stack.callback(process.wait)
            stack.callback(process.kill)
        yield


def test_a_killed_run_gives_the_rows_of_the_past(geowake):
    # No fix is late, so all of them count.
    tracks = Fleet(WORLD.space, WORLD.records(3), keep_spikes=True).tracks
    records = [(id, *fix) for id, track in tracks.items() for fix in track.fixes]
    records.sort(key=lambda record: record[1])
    end = records[-1][1]
    # These end all that is under way.
    records += [
        (id, end + n * 120 * MINUTE, n, y) for n in (1, 2, 3) for y, id in enumerate(tracks)
    ]

    def count(job):
        return store[job].count() if job in store else 0

    def finished(table):
        return in_order([row for row in rows_of(table) if row["end_time"] <= end])

    def assert_comes_to_agree(job):
        wanted = finished(getattr(vans, command_of(job))(**JOBS[job]))
        assert len(wanted) > 50

        def found():
            return [{key: row[key] for key in wanted[0]} for row in finished(store[job].query())]

        with suppress(AssertionError):  # The next one shows the difference.
            wait_until(lambda: count(job) >= len(wanted) and found() == wanted)
        assert found() == wanted

    with package.Store(geowake.data, brokers="", catalog=geowake.env["GEOWAKE_CATALOG"]) as store:
        load_zones(store, WORLD.zones(3), name="yards")
        vans = load(store, records[:300], name="vans")
        vans.layer("boats", "fid > 'v3'")
        for first in 300, 900:
            counts = {job: count(job) for job in JOBS}
            with following(geowake):
                load(store, records[first : first + 400], name="vans")
                for job, before in counts.items():
                    wait_until(lambda job=job, before=before: count(job) > before)
                load(store, records[first + 400 : first + 600], name="vans")
        with following(geowake):
            load(store, records[1500:], name="vans")
            for job in JOBS:
                assert_comes_to_agree(job)
