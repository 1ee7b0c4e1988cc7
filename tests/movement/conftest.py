import geowake as package
import pytest


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    with package.Store(tmp_path_factory.mktemp("movement"), brokers="") as opened:
        yield opened
