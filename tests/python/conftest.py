import uuid

import pytest


@pytest.fixture(params=["embedded", "kafka"])
def store(request, tmp_path):
    import geowake

    brokers = request.getfixturevalue("brokers") if request.param == "kafka" else ""
    with geowake.Store(tmp_path, brokers=brokers, catalog=f"py-{uuid.uuid4().hex[:12]}") as opened:
        yield opened


@pytest.fixture
def local_store(tmp_path):
    import geowake

    with geowake.Store(tmp_path, brokers="") as opened:
        yield opened
