"""Loads records, and compares the product's rows with those that are wanted."""

import itertools
from operator import itemgetter

import numpy as np
import pyarrow as pa
import shapely

GEOMETRIES = "geom", "origin", "destination"
# The product rounds to the millisecond and the millimetre.
TOLERANCES = {"start_time": 1, "end_time": 1, "closest_time": 1, "duration": 0.0021}
TOLERANCES |= dict.fromkeys(GEOMETRIES, 1e-8)
numbers = itertools.count()


def frame_of(records):
    ids, times, xs, ys = zip(*records, strict=True)
    times = pa.array(times, pa.timestamp("ms", "UTC"))
    return pa.table({"fid": ids, "time": times, "x": np.double(xs), "y": np.double(ys)})


def load(store, records, crs=None, name=None, **options):
    """Records are (id, epoch milliseconds, x, y). Gives the type."""
    name = name or f"fixes{next(numbers)}"
    return store.write(name, frame_of(records), lon="x", lat="y", crs=crs, **options)


def load_zones(store, zones, crs=None, name=None, **options):
    """Gives the type's name."""
    name = name or f"zones{next(numbers)}"
    names = [id.upper() for id in zones]
    frame = pa.table({"fid": list(zones), "name": names, "geom": [z.wkb for z in zones.values()]})
    store.write(name, frame, geometry="geom", time="none", crs=crs, **options)
    return name


def rows_of(table):
    """With times in milliseconds, and each geometry as a list of its points."""
    table, columns = table.to_arrow(), {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        is_time = pa.types.is_timestamp(column.type)
        columns[name] = (column.cast(pa.int64()) if is_time else column).to_pylist()
        if name in GEOMETRIES:
            points, owners = shapely.get_coordinates(
                shapely.from_wkb(columns[name]), return_index=True
            )
            columns[name] = [[] for _ in range(len(table))]
            for owner, point in zip(owners.tolist(), points.tolist(), strict=True):
                columns[name][owner].append(tuple(point))
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def among(encounters, fleet):
    return [row for row in encounters if {row["feature"], row["other"]} <= fleet.tracks.keys()]


def in_order(rows):
    keys = [key for key in ("feature", "other", "zone", "start_time") if rows and key in rows[0]]
    return sorted(rows, key=itemgetter(*keys)) if keys else rows


def is_near(found, wanted, tolerance):
    if isinstance(wanted, list | tuple):
        return len(found) == len(wanted) and all(
            map(is_near, found, wanted, [tolerance] * len(found))
        )
    if wanted is None or found is None or isinstance(wanted, str | bool):
        return found == wanted
    return abs(found - wanted) <= tolerance


def assert_rows(found, wanted, **tolerances):
    """In any order, and only in the columns that are wanted."""
    tolerances = TOLERANCES | tolerances
    for row, right in itertools.zip_longest(in_order(found), in_order(wanted)):
        assert row and right, f"found {row}, wanted {right}"
        for name, value in right.items():
            is_right = is_near(row[name], value, tolerances.get(name, 0.0011))
            assert is_right, f"{name}: found {row}, wanted {right}"


def assert_encounters(found, wanted, within, fleet, others=None, metres=0.01):
    """When two drift at nearly the same distance, a millimetre is a long time. So a time is right
    if the two are the right distance apart then."""
    for row, right in itertools.zip_longest(in_order(found), in_order(wanted)):
        report = f"found {row}, wanted {right}"
        assert row and right, report
        assert all(row[name] == right[name] for name in ("feature", "other", "open")), report
        assert row["start_time"] <= row["closest_time"] <= row["end_time"], report
        assert row["start_time"] <= right["end_time"] + 1, report
        assert right["start_time"] <= row["end_time"] + 1, report
        assert row["duration"] == (row["end_time"] - row["start_time"]) / 1000, report
        assert abs(row["closest"] - right["closest"]) <= metres, report
        track, other = fleet.tracks[row["feature"]], (others or fleet).tracks[row["other"]]
        apart = {"start_time": within, "end_time": within, "closest_time": right["closest"]}
        for name, distance in apart.items():
            if abs(row[name] - right[name]) > 1:
                assert abs(track.apart(other, row[name]) - distance) <= 5 * metres, (
                    f"{name}: {report}"
                )
        place = track.position(row["closest_time"])
        assert fleet.space.length(row["geom"][0], place) <= 0.1, report
