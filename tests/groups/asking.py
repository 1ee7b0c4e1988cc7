"""One question, through the commands, HTTP and Python."""

import io

import geowake as package
import pandas as pd


def frame_of(text):
    frame = pd.read_csv(io.StringIO(text), dtype={"fid": str, "zone": str})
    for name in frame.columns:
        if name.endswith(("time", "Time")):
            frame[name] = pd.to_datetime(frame[name], format="ISO8601", utc=True).dt.as_unit("ms")
    return frame


def by_command(geowake, command, name, filter=None, **options):
    words = [
        each for key, value in options.items() for each in (f"--{key.replace('_', '-')}", value)
    ]
    return frame_of(geowake(command, name, *([filter] if filter else []), *words).stdout)


def by_http(server, command, name, **options):
    params = {key.replace("_", "-").replace("sort", "sortby"): v for key, v in options.items()}
    path = f"/collections/{name}{'/history' if command == 'history' else ''}/groups"
    return frame_of(server.get(path, params={**params, "f": "csv"}).text)


def by_python(geowake, command, name, **options):
    with package.Store(geowake.data, brokers="", catalog=geowake.env["GEOWAKE_CATALOG"]) as store:
        return getattr(store[name], command)(**options).to_arrow().to_pandas()


def by_every_way(geowake, server, command, name, **options):
    """Checks that they agree, and gives the answer without its geometry."""
    answers = [
        by_command(geowake, command, name, **options),
        by_http(server, command, name, **options),
        by_python(geowake, command, name, **options),
    ]
    first, *others = (each.drop(columns="geom", errors="ignore") for each in answers)
    for other in others:
        assert_same(first, other)
    return first


def assert_same(found, wanted):
    pd.testing.assert_frame_equal(
        found, wanted.reset_index(drop=True), check_dtype=False, rtol=1e-12
    )
