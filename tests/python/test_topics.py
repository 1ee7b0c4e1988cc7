"""Plain topics as frames, against another Kafka client."""

import json

import geopandas
import geowake
import pandas as pd
import pyarrow as pa
import pytest


@pytest.fixture
def store(tmp_path, brokers, topics):
    with geowake.Store(tmp_path, brokers=brokers, catalog=f"catalog{topics.suffix}") as opened:
        yield opened


def test_a_sample_has_text_json_and_bytes(store, topics):
    topic = topics.create("feed", partitions=2)
    topics.send(topic, ["elsewhere"])
    topics.send(topic, [{"a": [1, None]}, "plain", None], key="k", partition=1)
    topics.send(topic, [b"\xff\0", "unread"], key=b"\xfe", partition=1)
    sample = store.monitor(topic, earliest=True, partition=1, limit=4, duration="2m").to_arrow()
    assert sample["time"].null_count == 0
    assert sample.drop_columns("time").to_pydict() == {
        "partition": [1] * 4,
        "offset": [0, 1, 2, 3],
        "key": ["k", "k", "k", None],
        "value": ['{"a":[1,null]}', "plain", None, None],
        "key_bytes": [None, None, None, b"\xfe"],
        "value_bytes": [None, None, None, b"\xff\0"],
    }
    assert len(store.monitor(topic, duration="1ms")) == 0
    for options, message in [
        ({"partition": 2}, "no partition 2"),
        ({"limit": 0}, "limit"),
        ({"duration": 5}, "a unit"),
    ]:
        with pytest.raises(geowake.InvalidError, match=message):
            store.monitor(topic, **options)


def test_a_frame_s_rows_become_json_or_features(store, topics):
    topic = "rows" + topics.suffix
    store.write_topic(topic, pd.DataFrame({"k": [7, None], "tags": [["x"], []]}), key="k")
    points = geopandas.points_from_xy([0], [0], crs=32631)
    frame = geopandas.GeoDataFrame({"fid": ["a"]}, geometry=points)
    store.write_topic(topic, frame, format="geojson")
    _, keys, values = zip(*topics.read(topic), strict=True)
    first, second, feature = map(json.loads, values)
    assert keys == (b"7", None, b"a")
    assert (first, second) == ({"k": 7, "tags": ["x"]}, {"k": None, "tags": []})
    assert feature["id"] == "a"
    assert feature["geometry"]["coordinates"] == pytest.approx([-1.488744, 0], abs=1e-6)


def test_a_refused_row_ends_the_write_after_the_rows_before_it(store, topics):
    topic = topics.create("keyed", config={"cleanup.policy": "compact"})
    keys = [*map(str, range(5000)), None, "after"]
    frame = pa.table({"k": pa.chunked_array([keys[:7], [], keys[7:]], pa.string())})
    with pytest.raises(
        geowake.InvalidError, match="after writing 5000 rows: row 5000: .*compacted"
    ):
        store.write_topic(topic, frame, key="k")
    for bad, options, message in [
        (frame, {"key": "id"}, "no column 'id'"),
        (frame, {"format": "avro"}, "format"),
        (pa.table([[1], [2]], names=["k", "k"]), {}, "two columns"),
    ]:
        with pytest.raises(geowake.InvalidError, match=message):
            store.write_topic(topic, bad, **options)
    assert [key.decode() for _, key, _ in topics.read(topic)] == keys[:5000]


def test_a_sample_leaves_out_what_a_label_hides(store, topics, caplog):
    topic = topics.create("labelled")
    topics.producer.produce(topic, "secret", headers={"geowake.label": "admin"})
    topics.send(topic, ["open"])
    sample = store.monitor(topic, earliest=True, limit=2, duration="2m")
    assert sample.to_arrow()["value"].to_pylist() == ["open"]
    assert "visibility label" in caplog.text and "secret" not in caplog.text


def test_a_topic_needs_kafka(local_store):
    with pytest.raises(geowake.InvalidError, match="needs Kafka"):
        local_store.monitor("feed")
    with pytest.raises(geowake.InvalidError, match="needs Kafka"):
        local_store.write_topic("feed", pa.table({"n": [1]}))
