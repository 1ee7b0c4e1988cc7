"""`--check`, the JSON Schema and the examples agree."""

import json
import re

import jsonschema
import pytest
from support.pipelines import EXAMPLES, piped, run, save
from support.programs import SOURCE_DIR

SCHEMA = json.loads((SOURCE_DIR / "schemas" / "pipeline.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
SECRETS = {"PARTNER_PASSWORD": "x", "ALERT_URL": "http://127.0.0.1/", "ALERT_TOKEN": "x"}


def topic(**fields):
    return piped(source={"topic": "t", **fields})


def webhook(url="http://127.0.0.1/", **fields):
    return piped(sinks=[{"webhook": url, **fields}])


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.json")), ids=lambda path: path.stem)
def test_each_example_is_valid(geowake, path):
    VALIDATOR.check_schema(SCHEMA)
    VALIDATOR.validate(json.loads(path.read_text()))
    geowake.env.update(SECRETS)
    assert geowake("run", "--check", path).stdout == f"{path}: ok\n"


@pytest.mark.parametrize("page", ["pipelines.md", "connectors.md", "mapping.md"])
def test_the_manual_s_definitions_are_valid(geowake, page):
    blocks = re.findall(r"```json\n(.*?)```", (SOURCE_DIR / "docs" / page).read_text(), re.DOTALL)
    assert blocks
    geowake.env.update(SECRETS)
    for block in map(json.loads, blocks):
        definition = block if "name" in block else piped(block)
        VALIDATOR.validate(definition)
        geowake("run", "--check", save(geowake, definition))


def objects_of(part):
    part = SCHEMA["$defs"][part]
    return [each for each in part.get("anyOf", []) if "properties" in each] or [part]


PLACES = {
    "pipeline": lambda fields: {**piped(), **fields},
    "source": lambda fields: piped(source=fields),
    "sink": lambda fields: piped(sinks=fields),
    "security": lambda fields: topic(security=fields),
    "script": lambda fields: piped({"script": fields}),
    "fence": lambda fields: piped({"fence": fields}),
    "window": lambda fields: piped({"window": fields}),
    "view": lambda fields: fields,
}


@pytest.mark.parametrize("part", PLACES)
def test_the_schema_has_the_fields_that_the_program_has(geowake, part):
    for shape in objects_of(part):
        fields = {name: "x" for name in shape.get("required", [])[:1]} | {"zzzzzzzz": 1}
        error = geowake("run", "--check", save(geowake, PLACES[part](fields)), status=1).stderr
        assert set(error.split("the fields here are: ")[1].split()) == set(shape["properties"])


MALFORMED = [
    ({"source": {"file": "-"}, "sinks": {"file": "-"}}, "name: is required"),
    (piped(name=" "), "name: must not be blank"),
    (piped(active="perhaps"), "active: expected true or false"),
    (piped(sinks=[]), "sinks: needs at least one sink"),
    (piped(source={"topik": "t"}), "source.topik: unknown field; did you mean topic?"),
    (piped(source="t"), "source: expected an object with one of these fields"),
    (topic(topic="a b"), "source.topic: a topic's name has"),
    (topic(group=""), "source.group: must not be blank"),
    (topic(brokers=[]), "source.brokers: expected HOST:PORT"),
    (topic(initial_position="middle"), "source.initial_position: expected one of earliest|latest"),
    (topic(consumer_timeout=0), "source.consumer_timeout: must be above zero"),
    (topic(max_size="big"), "source.max_size: expected a size"),
    (topic(security={"username": "u"}), "source.security.password: is required"),
    (topic(security={"certificate_password": "p"}), "source.security.certificate: is required"),
    (piped({"filter": "a > 1"}, {"mapp": {}}), "stages[1].mapp: unknown field; did you mean map?"),
    (piped({"map": {"p": {"x": "lon"}}}), "stages[0].map.p.y: is required"),
    (piped({"map": {"a": {"from": "b", "as": "Text"}}}), "stages[0].map.a.as: expected one of"),
    (piped({"script": {}}), "stages[0].script: expected one of javascript, python and command"),
    (piped({"script": {"command": "cat"}}), "stages[0].script.command: expected a program"),
    (piped({"filter": "a > 1", "map": {"b": "a"}}), "stages[0]: has both filter and map"),
    (webhook(retries=-1), "sinks[0].retries: expected a whole number"),
    (piped(dead_letters={"topic": "t", "format": "xml"}), "dead_letters.format: expected one of"),
    (piped(*[{"filter": "a > 1"}] * 101), "stages: has more than 100 items"),
    ([piped(), piped(name="b", checkpoint=5)], "[1].checkpoint: "),
]
MEANINGLESS = [
    ([piped(), piped()], "name: two pipelines are called test"),
    (piped({"filter": "a >"}), "stages[0].filter: "),
    (piped({"map": {"a": "$.b"}}), "stages[0].map.a: write the path without"),
    (piped({"map": {"$crs": {"to": 4326}, "*": True}}), "stages[0].map: $crs would not convert"),
    (piped({"map": {"a": {"from": "b", "only": "dmy"}}}), "stages[0].map.a.only: is for a time"),
    (piped({"script": {"python": {"file": "no.py"}}}), "stages[0].script.python.file: "),
    (piped(sinks={"type": "t", "spec": "a:Strin"}), "sinks: "),
    (piped({"script": {"javascript": "a.js"}}), "stages[0].script.javascript: expected code; for"),
    (piped(source={"topic": "t"}, sinks={"topic": "t"}), "sinks: is the pipeline's own source"),
    (
        piped({"map": {"a": "b"}}, source={"type": "t"}, sinks=[{"subjects": "t"}]),
        "sinks[0]: is the pipeline's own source",
    ),
    (
        piped({"filter": "a > 1"}, source={"topic": "t"}, dead_letters={"topic": "t"}),
        "dead_letters: is the pipeline's own source",
    ),
    (topic(max_size="65MiB"), "source.max_size: the limit is 64 MiB"),
    (topic(security={"trust": "no.pem"}), "source.security.trust: cannot read"),
    (
        topic(security={"username": "u", "password": {"env": "UNSET"}}),
        "source.security.password.env: the environment variable UNSET is not set",
    ),
    (topic(kafka={"sasl.pasword": "hunter2"}), "source.kafka.sasl.pasword: librdkafka"),
    (topic(kafka={"enable.auto.commit": True}), "source.kafka.enable.auto.commit: this does not"),
    (topic(kafka={"bootstrap.servers": "b"}), "source.kafka.bootstrap.servers: give it as brokers"),
    (webhook("ftp://127.0.0.1/hunter2"), "sinks[0].webhook: expected a URL"),
    (webhook(headers={"A": "hunter2\nB: c"}), "sinks[0].headers.A: must be one line"),
]


@pytest.mark.parametrize(("definition", "message"), MALFORMED + MEANINGLESS)
def test_an_error_names_its_field(geowake, definition, message):
    error = geowake("run", "--check", save(geowake, definition), status=1).stderr
    assert f"pipeline.json: {message}" in error
    assert "hunter2" not in error
    assert VALIDATOR.is_valid(definition) == ((definition, message) in MEANINGLESS)


@pytest.mark.parametrize(
    "definition",
    [
        piped(source={"topic": "t", "brokers": ["a:1"]}, sinks={"topic": "t", "brokers": ["b:1"]}),
        piped(source={"topic": "t", "brokers": "a:1"}, sinks={"topic": "t"}),
        piped(source={"topic": "t"}, sinks={"type": "t"}),
        piped({"filter": "a IS NULL"}, source={"type": "t"}, sinks={"type": "t"}),
    ],
)
def test_a_sink_may_have_its_source_s_name(geowake, definition):
    assert geowake("run", "--check", save(geowake, definition)).stdout.endswith(": ok\n")


def test_a_file_as_people_save_it(geowake, tmp_path):
    path = tmp_path / "saved.json"
    text = '{"name": "n",\r\n"source": {"file": "-", "format": "JSON",}, "sinks": [{"file": "-"},]}'
    path.write_text(text, encoding="utf-8-sig")
    assert geowake("run", path, stdin='\ufeff{"a":1}\r\n\r\n{"a":2}').stdout == '{"a":1}\n{"a":2}\n'
    path.write_text('{"name": "n",\n"source" {}}')
    assert "line 2" in geowake("run", path, status=1).stderr


def test_checking_runs_nothing(geowake, tmp_path):
    definition = piped({"script": {"command": ["touch", "ran"]}}, sinks={"file": "out"})
    geowake("run", "--check", save(geowake, definition))
    assert [path.name for path in tmp_path.iterdir()] == ["pipeline.json"]


def test_an_inactive_pipeline_does_not_run(geowake):
    result = run(geowake, piped(active=False), [{"a": 1}])
    assert (result.records, result.stderr) == ([], "test: inactive\n")


def test_a_topic_needs_brokers(geowake):
    assert "source: the topic t needs Kafka" in run(geowake, topic(), status=1).stderr
