"""Fixtures for every Python test."""

import os
import sys
from pathlib import Path

import pytest
from support.programs import BUILD_DIR, SOURCE_DIR, Geowake
from support.topics import Topics

sys.path.insert(0, str(BUILD_DIR / "python"))


@pytest.fixture
def geowake(tmp_path):
    """The command line, on an empty embedded store."""
    return Geowake(tmp_path / "data")


@pytest.fixture(scope="session")
def brokers():
    if not os.environ.get("GEOWAKE_TEST_BROKERS"):
        pytest.skip("GEOWAKE_TEST_BROKERS is not set")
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
