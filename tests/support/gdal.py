"""GDAL's programs, as clients of the server."""

import json
import os
import subprocess


def gdal(*words):
    """What it prints, and the URLs that it fetched."""
    result = subprocess.run(
        [*words, "--debug", "on"],
        env={**os.environ, "no_proxy": "*"},
        text=True,
        capture_output=True,
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    assert "ERROR" not in result.stderr
    assert "Warning" not in result.stderr
    return result.stdout, [line for line in result.stderr.splitlines() if "Fetch(" in line]


def export(url, *options):
    text, fetched = gdal("ogr2ogr", "-f", "GeoJSON", "/vsistdout/", f"OAPIF:{url}", *options)
    return {each["properties"]["id"]: each for each in json.loads(text)["features"]}, fetched
