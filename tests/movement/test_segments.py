"""A fix whose `segment_start` is true follows a silence, however brief."""

import json

import pyarrow as pa
import pytest
import shapely
from movement.rows import assert_rows, frame_of, load_zones, rows_of

START = 1_714_521_600_000
# Metres along x, every ten seconds. The recording was paused before each that is marked.
WALK = "0 150 300 450 600 *72000 72150 72300 *72310 72460"


def frame(text, id="a", first=0):
    words = text.split()
    fixes = [(id, START + 10_000 * n, float(x.strip("*")), 0) for n, x in enumerate(words, first)]
    marks = pa.array([x.startswith("*") or None for x in words], pa.bool_())
    return frame_of(fixes).append_column("segment_start", marks)


def write(store, name, *frames):
    return store.write(name, pa.concat_tables(frames), lon="x", lat="y", crs="local")


@pytest.fixture(scope="module")
def walks(store):
    return write(store, "paused", frame(WALK), frame(" ".join(["30000"] * 10), "bystander"))


def test_no_distance_trip_or_line_crosses_a_pause(walks):
    sums = {"distance": 1050, "silent_distance": 71_410, "silent_time": 20, "spikes": 0}
    assert_rows(rows_of(walks.distance(id="a")), [sums])
    assert_rows(rows_of(walks.trips()), [{"distance": metres} for metres in (600, 300, 150)])
    [line] = walks.track("a", line=True).to_arrow().to_pylist()
    assert [part.length for part in shapely.from_wkb(line["geom"]).geoms] == [600, 300, 150]
    assert rows_of(walks.query(id="a", at=START + 45_000, interpolate=True)) == []


def test_nothing_is_met_or_crossed_in_a_pause(store, walks):
    boxes = {"passed": shapely.box(200, -5, 250, 5), "skipped": shapely.box(5000, -5, 6000, 5)}
    zones = load_zones(store, boxes, "local")
    assert [row["zone"] for row in rows_of(walks.visits(zones=zones))] == ["passed"]
    assert [row["fence"] for row in rows_of(walks.fence(zones, start=START))] == ["passed"]
    assert rows_of(walks.encounters(within="50m")) == []
    assert rows_of(walks.fence(near="50m", start=START)) == []


def test_a_pause_makes_no_spike(store):
    ends_far = write(store, "ends_far", frame("0 100 200 300 5000 *500 600"))
    assert_rows(rows_of(ends_far.distance()), [{"distance": 5100, "spikes": 0}])
    starts_far = write(store, "starts_far", frame("0 100 200 300 *5000 500 600"))
    assert_rows(rows_of(starts_far.distance()), [{"distance": 4900, "spikes": 0}])


def test_a_correction_can_add_or_remove_a_pause(store):
    fixes = frame("0 150 *300 450 600"), frame("300 *450", first=2)
    walk = write(store, "corrected_pause", *fixes)
    assert [row["distance"] for row in rows_of(walk.trips())] == [300, 150]


def test_two_gpx_segments_two_minutes_apart(geowake, tmp_path):
    def segment(lat, minute):
        points = (
            f'<trkpt lat="{lat + i * 0.000645}" lon="10">'
            f"<time>2024-05-01T08:0{minute + i}:00Z</time></trkpt>"
            for i in range(2)
        )
        return f"<trkseg>{''.join(points)}</trkseg>"

    gpx = tmp_path / "walk.gpx"
    gpx.write_text(f"<gpx><trk><name>w</name>{segment(50, 0)}{segment(50.645, 3)}</trk></gpx>")
    geowake("ingest", "walks", gpx)
    [line] = json.loads(geowake("track", "walks", "--line", "--format", "geojson").stdout)[
        "features"
    ]
    assert line["properties"]["distance"] == pytest.approx(143.4, abs=0.2)
    assert [len(part) for part in line["geometry"]["coordinates"]] == [2, 2]

    window = {"assigner": "tumbling", "size": "1h", "aggregates": {"metres": "distance"}}
    window |= {"type": "event_time", "watermark_column": "time", "allowed_lateness": 1}
    from_file = json.loads(geowake("ingest", "walks", gpx, "--print-mapping").stdout)
    for source, stages in [
        (from_file["source"], [from_file["stages"]]),
        ({"type": "walks", "consumer_timeout": "10ms"}, []),
    ]:
        stages.append({"window": window})
        job = {"name": "w", "source": source, "stages": stages, "sinks": {"file": "-"}}
        (tmp_path / "w.json").write_text(json.dumps(job))
        metres = json.loads(geowake("run", tmp_path / "w.json").stdout)["metres"]
        assert metres == pytest.approx(line["properties"]["distance"], abs=0.001)
