"""Scripts in JavaScript, Python and any program, and their limits."""

import sys
from pathlib import Path

import pytest
from support.pipelines import piped, run, transform
from support.running import Running
from support.server import wait_until

PROGRAM = """import json, os, sys
for line in sys.stdin:
    r = json.loads(line)
    if r["n"] == 2:
        {}
    print(json.dumps(r), flush=True)"""
LANGUAGES = ["javascript", "python", "command"]
RECORDS = [{"n": 1}, {"n": 2}, {"n": 3}]


def on_second_record(language, javascript, python):
    """A script that passes records on, but first does something on the second."""
    return {
        "javascript": {"javascript": f"(r) => {{ if (r.n == 2) {{ {javascript} }} return r; }}"},
        "python": {"python": ["def f(r):", "  if r['n'] == 2:", f"    {python}", "  return r"]},
        "command": {"command": [sys.executable, "-c", PROGRAM.format(python)]},
    }[language]


def reason_for_second(geowake, script):
    made, dead, log = transform(geowake, {"script": script}, RECORDS)
    assert made == [{"n": 1}, {"n": 3}]
    (letter,) = dead
    assert letter["payload"] == '{"n": 2}' and f"line 2: {letter['reason']}" in log
    return letter["reason"]


@pytest.mark.parametrize("language", LANGUAGES)
def test_an_endless_loop_is_killed_at_the_deadline(geowake, language):
    script = on_second_record(language, "for (;;);", "while True: pass")
    assert "killed at its timeout of 2s" in reason_for_second(geowake, {**script, "timeout": "2s"})


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_script_is_killed_at_its_memory_limit(geowake, language):
    script = on_second_record(
        language,
        "const all = []; while (all.length < 500) all.push(new Uint8Array(1e6).fill(1)); for (;;);",
        "held = [b'x' * 10**6 for _ in range(500)]; __import__('time').sleep(60)",
    )
    reason = reason_for_second(geowake, {**script, "memory": "200MiB", "timeout": "50s"})
    assert "killed at its memory limit of 200 MiB" in reason


def test_the_memory_limit_counts_a_script_s_children(geowake):
    hog = "held = b'x' * 300_000_000; import time; time.sleep(60)"
    script = {"command": ["sh", "-c", f'{sys.executable} -c "{hog}"; true'], "memory": "100MiB"}
    _, dead, _ = transform(geowake, {"script": {**script, "timeout": "20s"}}, [{}])
    assert "memory limit" in dead[0]["reason"]


@pytest.mark.parametrize(
    ("language", "reason"),
    [
        ("javascript", "Error: no (script, line 1)"),
        ("python", "ValueError: no (script, line 3)"),
        ("command", "exited with status 1"),
    ],
)
def test_a_failure_costs_one_record(geowake, language, reason):
    script = on_second_record(language, "throw new Error('no');", "raise ValueError('no')")
    assert reason in reason_for_second(geowake, script)


@pytest.mark.parametrize(
    "script",
    [
        {
            "javascript": "async function transform({n, big}, context) { console.log('saw', n);"
            " return [...Array(n).keys()].map((i) => ({$id: `${context.offset}-${i}`, big})); }"
        },
        {
            "python": [
                "def transform(record, context):",
                "    print('saw', record['n'])",
                "    for i in range(record['n']):",
                "        yield {'$id': f'{context.offset}-{i}', 'big': str(record['big'])}",
            ]
        },
    ],
)
def test_a_script_gives_any_number_of_records_and_logs(geowake, script):
    big = 2**63 - 1
    made, _, log = transform(geowake, {"script": script}, [{"n": n, "big": big} for n in (0, 2)])
    assert made == [{"fid": "2-0", "big": str(big)}, {"fid": "2-1", "big": str(big)}]
    assert "saw 2" in log and "1 filtered" in log


def test_python_without_a_function(geowake):
    made, _, _ = transform(
        geowake, {"script": {"python": "data_out = {'m': data_prev['n']}"}}, RECORDS
    )
    assert made == [{"m": 1}, {"m": 2}, {"m": 3}]


def test_records_keep_their_order_across_batches(geowake):
    records = [{"n": n, "text": "é" * (n % 900)} for n in range(3000)]
    assert transform(geowake, {"script": {"command": ["cat"]}}, records)[0] == records


@pytest.mark.parametrize(
    "script",
    [
        {
            "javascript": "let calls = 0;"
            "(r) => (++calls == 2 || calls == 4 ? {$retry: 'no registry'} : {...r, calls})"
        },
        {
            "python": [
                "calls = 0",
                "def f(r):",
                "    global calls",
                "    calls += 1",
                "    if calls == 2: return {'$retry': 'no registry'}",
                "    if calls == 4: raise ValueError('wrapped') from ConnectionRefusedError()",
                "    return {**r, 'calls': calls}",
            ]
        },
    ],
    ids=["javascript", "python"],
)
def test_a_script_is_tried_again_for_that_record_alone(geowake, script):
    made, dead, log = transform(geowake, {"script": script}, [{"n": n} for n in range(3)])
    assert ([(each["n"], each["calls"]) for each in made], dead) == ([(0, 1), (1, 5), (2, 3)], [])
    assert "asks to be tried again: no registry" in log


def test_text_comes_as_it_is(geowake):
    stage = {"script": {"python": "def f(r): return {'n': len(r), 'first': r[0]}"}}
    result = run(geowake, piped(stage, source={"file": "-", "format": "text"}), ["a,b", "c"])
    assert result.records == [{"n": 3, "first": "a"}, {"n": 1, "first": "c"}]


def test_binary_payloads(geowake):
    stage = {"script": {"javascript": "(b) => ({n: new DataView(b.buffer).getUint16(0)})"}}
    result = run(geowake, piped(stage, source={"file": "-", "format": "bytes"}), ["AB"])
    assert result.records == [{"n": 0x4142}]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ({"javascript": "function ("}, "SyntaxError"),
        ({"javascript": "const a = 1"}, "defines no function transform"),
        ({"python": "def f(:"}, "SyntaxError"),
        ({"command": ["./absent"]}, "cannot run ./absent"),
    ],
)
def test_a_script_that_does_not_load_fails_before_any_record(geowake, script, message):
    error = run(geowake, piped({"script": script}), RECORDS, status=1).stderr
    assert "stages[0].script: " in error and message in error and "read" not in error


def test_a_script_dies_with_its_pipeline(geowake):
    geowake("create", "t", "--spec", "*geom:Point")
    geowake("put", "t", "a", "POINT (1 2)")
    stage = {"script": {"command": ["sh", "-c", 'read r; echo {\\"pid\\":$$}; exec sleep 100']}}
    with Running(geowake, piped(stage, source={"type": "t"})) as running:
        status = Path(f"/proc/{running.take()[0]['pid']}/status")

    def is_dead():
        try:
            return "zombie" in status.read_text()
        except OSError:
            return True

    wait_until(is_dead)
