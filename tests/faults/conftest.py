import pytest
from faults.machines import Machine


@pytest.fixture
def machine(tmp_path, brokers):
    """On the tests' common broker."""
    return Machine(tmp_path / "data", brokers)
