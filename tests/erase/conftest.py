import pytest
from faults.machines import Machine


@pytest.fixture(params=["embedded", "kafka"])
def machine(request, tmp_path):
    brokers = request.getfixturevalue("brokers") if request.param == "kafka" else ""
    return Machine(tmp_path / "data", brokers)


@pytest.fixture
def local(tmp_path):
    return Machine(tmp_path / "data")


@pytest.fixture
def remote(tmp_path, brokers):
    return Machine(tmp_path / "data", brokers)
