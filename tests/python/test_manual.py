"""The examples of docs/python.md, in turn, as a notebook would run them."""

import re

import pytest
from support.programs import SOURCE_DIR


@pytest.mark.filterwarnings("ignore:Missing optional dependencies")  # Of MovingPandas.
def test_the_examples_print_what_the_manual_shows(on_kafka, topics, tmp_path, monkeypatch, capsys):
    manual = (SOURCE_DIR / "docs" / "python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```\s*```\n(.*?)```", manual, re.DOTALL)
    assert len(examples) == manual.count("```python")
    for name in "GEOWAKE_DATA", "GEOWAKE_CATALOG":
        monkeypatch.setenv(name, on_kafka.env[name])
    monkeypatch.delenv("GEOWAKE_BROKERS", raising=False)
    monkeypatch.chdir(tmp_path)
    names = {}
    for code, printed in examples:
        if "write_topic" in code:
            names["store"] = names["geowake"].Store(brokers=on_kafka.env["GEOWAKE_BROKERS"])
        exec(code.replace('"positions"', f'"positions{topics.suffix}"'), names)
        assert capsys.readouterr().out == printed
    names.clear()
