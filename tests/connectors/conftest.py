import pytest
from support.secure_broker import SecureBroker


@pytest.fixture(scope="session")
def broker(brokers, tmp_path_factory):
    """It needs `brokers` only to be skipped along with the other tests of Kafka."""
    with SecureBroker(tmp_path_factory.mktemp("secure")) as started:
        yield started
