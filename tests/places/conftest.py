import pytest
from faults.machines import Machine


@pytest.fixture
def local(tmp_path):
    return Machine(tmp_path / "data")


@pytest.fixture
def remote(on_kafka, tmp_path):
    """A member that dies is missed as soon as a broker allows."""
    settings = tmp_path / "kafka.properties"
    settings.write_text("session.timeout.ms=6000\nheartbeat.interval.ms=300\n")
    machine = Machine(on_kafka.data)
    machine.env = on_kafka.env | {"GEOWAKE_KAFKA_CONFIG": str(settings)}
    return machine
