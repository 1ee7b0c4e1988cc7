import pytest
from support.programs import Geowake
from support.secure_broker import SecureBroker
from support.topics import Topics


@pytest.fixture(scope="session")
def broker(brokers, tmp_path_factory):
    """It needs `brokers` only to be skipped along with the other tests of Kafka."""
    with SecureBroker(tmp_path_factory.mktemp("secure")) as started:
        yield started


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
