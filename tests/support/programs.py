"""Runs the built programs on a store of the test's own."""

import os
import subprocess
import uuid
from pathlib import Path

SOURCE_DIR = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ.get("GEOWAKE_BUILD", SOURCE_DIR / "build"))
PROGRAM_DIR = BUILD_DIR / "bin"
SANITIZED_PYTHON = BUILD_DIR / "sanitized-python"
SANITIZED = SANITIZED_PYTHON.exists()


class Geowake:
    def __init__(self, data, brokers=""):
        self.data = data
        self.env = {
            **{name: value for name, value in os.environ.items() if "GEOWAKE_" not in name},
            "GEOWAKE_DATA": str(data),
            "GEOWAKE_BROKERS": brokers,
            "GEOWAKE_CATALOG": f"test-{uuid.uuid4().hex[:12]}",
        }

    def __call__(self, *words, stdin="", status=0):
        """Runs a command to its end, and checks its exit status."""
        command = [PROGRAM_DIR / "geowake", *map(str, words)]
        result = subprocess.run(
            command, env=self.env, input=stdin, text=True, capture_output=True, timeout=120
        )
        assert result.returncode == status, result.stderr
        return result

    def start(self, *words, **options):
        command = [PROGRAM_DIR / "geowake", *map(str, words)]
        return subprocess.Popen(command, env=self.env, text=True, **options)
