"""Fixtures for every Python test."""

import os
import sys
from pathlib import Path

import pytest
from support.programs import BUILD_DIR, SANITIZED, SANITIZED_PYTHON, SOURCE_DIR, Geowake
from support.topics import Topics

if not SANITIZED or "LD_PRELOAD" in os.environ:
    sys.path.insert(0, str(BUILD_DIR / "python"))
if SANITIZED and "LD_PRELOAD" in os.environ:
    sys.executable = str(SANITIZED_PYTHON)
    for name in "LD_PRELOAD", "LSAN_OPTIONS", "PYTHONMALLOC":
        os.environ.pop(name, None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refuse_skip((yield))


def refuse_skip(report):
    """In CI, a test may skip only for want of outside data."""
    if report.skipped and os.environ.get("CI") and "../shared" not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"This may not be skipped in CI: {report.longrepr}"
    return report


@pytest.fixture
def geowake(tmp_path):
    """The command line, on an empty embedded store."""
    return Geowake(tmp_path / "data")


@pytest.fixture(scope="session")
def brokers():
    assert os.environ.get("GEOWAKE_TEST_BROKERS"), "`tools/dev test` starts a broker and sets this"
    return os.environ["GEOWAKE_TEST_BROKERS"]


@pytest.fixture
def topics(brokers):
    topics = Topics(brokers)
    yield topics
    topics.close()


@pytest.fixture
def on_kafka(tmp_path, brokers, topics):
    """The command line, on an empty store on Kafka."""
    geowake = Geowake(tmp_path / "data", brokers)
    geowake.env["GEOWAKE_CATALOG"] = f"catalog{topics.suffix}"
    return geowake


@pytest.fixture(scope="session")
def shared_data() -> Path:
    folder = SOURCE_DIR.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder
