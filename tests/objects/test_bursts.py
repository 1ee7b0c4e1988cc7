"""Changes that an object view reads together."""

import signal

from objects import plant
from support.running import Running


def test_cars_that_join_together_are_few_messages(geowake, tmp_path):
    plant.build(geowake)
    cars = [f"new{number}" for number in range(2000)]
    path = tmp_path / "Car.csv"
    path.write_text("id,lon,lat\n" + "".join(f"{car},2.5,0.5\n" for car in cars))
    with Running(geowake, plant.stations()) as run:
        run.take(3)
        run.process.send_signal(signal.SIGSTOP)
        geowake("ingest", "Car", path)
        run.process.send_signal(signal.SIGCONT)
        run.wait_until(lambda: len(run.lines()[-1]["value"]["val"]["cars"]) == len(cars))
        messages = run.lines()[3:]
    assert messages[-1]["value"]["val"]["cars"] == sorted(cars)
    assert len(messages) < len(cars) / 20
