"""The manual's links, options and commands. Whole examples are run beside their topic."""

import os
import re
import signal
import subprocess

import pytest
from support.programs import PROGRAM_DIR, SOURCE_DIR

PAGES = [*SOURCE_DIR.glob("*.md"), *SOURCE_DIR.glob("docs/*.md"), *SOURCE_DIR.glob("schemas/*.md")]
AIS = """MMSI,BaseDateTime,LAT,LON,SOG,VesselName
367000140,2020-06-30T00:10:00,40.68,-74.02,12.5,ADA FERRY
367000140,2020-06-30T00:30:00,40.69,-74.03,11.0,ADA FERRY
366999618,2020-06-30T00:30:00,40.66,-74.01,0.0,BEA
"""
PORTS = """{"type": "Feature", "id": "ny", "properties": {"name": "Harbour"}, "geometry":
{"type": "Polygon", "coordinates": [[[-75, 40], [-74, 40], [-74, 41], [-75, 41], [-75, 40]]]}}"""
# These need a cluster, a certificate, a pipeline or an hour; their topics' tests have those.
ELSEWHERE = r"--brokers|--only-partitions|--tls|--soak|^geowake (attach|run|restore)\b"
ELSEWHERE += r"|^geowake backup .*--partitions"
ENDLESS = r"^geowake (serve|listen(?!.*--to ))|--follow"
# What a page takes for granted.
GIVEN = {
    "README.md": [],
    "docs/tutorial.md": [],
    "docs/filters.md": ["geowake ingest ships ais.csv"],
    "docs/history.md": ["geowake ingest ships ais.csv"],
    "docs/thinning.md": ["geowake ingest ships ais.csv"],
    "docs/events.md": [],
    "docs/parquet.md": ["geowake ingest ships ais.csv"],
    "docs/commands.md": ["geowake ingest buses ais.csv", "geowake ingest districts ports.geojson"],
}


def without_code(text):
    return re.sub(r"```.*?```", "", text, flags=re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", without_code(page.read_text()), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([\w-]*)\)", without_code(page.read_text())):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (SOURCE_DIR / "README.md").read_text()
    assert [
        page.name for page in SOURCE_DIR.glob("docs/*.md") if f"](docs/{page.name}) |" not in readme
    ] == []


def test_every_command_and_option_is_described(geowake):
    manual = "".join(page.read_text() for page in PAGES)
    commands = re.findall(r"^  ([a-z]+)  ", geowake("--help").stdout, re.M)
    assert len(commands) > 20
    for command in commands:
        assert f"`{command}`" in (SOURCE_DIR / "docs/commands.md").read_text()
        options = set(re.findall(r"-(-[a-z][\w-]+)", geowake(command, "--help").stdout))
        assert options - set(re.findall(r"\B-?(-[a-z][\w-]+)", manual)) == set(), command


def commands_of(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", (SOURCE_DIR / page).read_text(), re.S))
    lines = [re.sub(r" +# .*", "", line) for line in blocks.replace("\\\n", "").splitlines()]
    return [line for line in lines if line.startswith("geowake") and not re.search(ELSEWHERE, line)]


def adapted(line):
    """To be quick, and to touch no port or folder of this machine's."""
    line = line.replace("/backups/", "./").replace("-count 100000", "-count 100 --duration 100ms")
    line = line.replace("geowake serve", "geowake serve --listen 127.0.0.1:0")
    return line.replace("geowake-quickstart", "geowake-quickstart --step 1ms").replace(
        "--speed 60", "--speed 60000"
    )


@pytest.mark.parametrize("page", GIVEN)
def test_commands(geowake, tmp_path, page):
    (tmp_path / "ais.csv").write_text(AIS)
    (tmp_path / "ports.geojson").write_text(PORTS)
    env = {**geowake.env, "PATH": f"{PROGRAM_DIR}:{os.environ['PATH']}"}
    lines = commands_of(page)
    assert lines
    for line in GIVEN[page] + lines:
        with subprocess.Popen(
            f"exec {adapted(line)}",
            shell=True,
            cwd=tmp_path,
            env=env,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            if re.search(ENDLESS, line):
                assert process.stdout.readline(), line
                process.send_signal(signal.SIGINT)
            output = process.communicate(timeout=120)[0]
        assert process.returncode == 0, f"{line}\n{output}"
