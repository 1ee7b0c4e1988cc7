import sys

import pytest
from support.programs import BUILD_DIR, Geowake

sys.path.insert(0, str(BUILD_DIR / "python"))


@pytest.fixture
def on_kafka(tmp_path, brokers):
    """The command line, on an empty store on Kafka."""
    return Geowake(tmp_path / "data", brokers)
