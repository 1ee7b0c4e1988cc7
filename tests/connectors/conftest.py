import pytest
from support.secure_broker import SecureBroker


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with SecureBroker(tmp_path_factory.mktemp("secure")) as started:
        yield started
