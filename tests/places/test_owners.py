"""One process runs a job that reads a type, and the others stand by."""

import signal
from contextlib import contextmanager

from places.jobs import counter, counts, create, drive
from support.running import Running

HOURS = {"type": "hours", "spec": "n:Long,window_start:Date"}


def has_said(running, words):
    return running.wait_until(lambda: words in running.err.read_text())


def hours(machine):
    return [int(row["n"]) for row in machine.rows("history", "hours")]


@contextmanager
def pair(machine, other):
    """The owner has counted the first hour, and has two fixes of the second."""
    create(machine)
    drive(machine, 0, 61, 62)
    definition = counter(sinks=[HOURS, {"file": "-"}])
    with Running(machine, definition) as owner:
        owner.take()
        owner.wait_until(lambda: hours(machine) == [1])
        with Running(other, definition) as heir:
            has_said(heir, "standing by, as another process runs it")
            yield owner, heir


def test_a_second_process_on_the_embedded_log_takes_over_after_a_kill(local):
    with pair(local, local) as (owner, heir):
        drive(local, 63, 125)
        owner.wait_until(lambda: hours(local) == [1, 3])
        assert heir.lines() == []
        owner.kill()
        drive(local, 126, 190)
        heir.wait_until(lambda: len(hours(local)) >= 3)
        heir.stop()
        assert (hours(local), counts(heir.lines())) == ([1, 3, 2], [2])


def test_another_machine_takes_over_after_a_stop(remote):
    with pair(remote, remote.another()) as (owner, heir):
        drive(remote, 63, 125)
        owner.take()
        owner.stop()
        drive(remote, 126, 190)
        heir.take()
        heir.stop()
        assert (counts(owner.lines()), counts(heir.lines())) == ([1, 3], [2])
        assert hours(remote) == [1, 3, 2]


def test_an_owner_that_was_paused_adds_nothing_and_cannot_set_its_heir_back(remote):
    with pair(remote, remote.another()) as (zombie, heir):
        drive(remote, 63, 125)
        zombie.wait_until(lambda: hours(remote) == [1, 3])
        zombie.process.send_signal(signal.SIGSTOP)
        drive(remote, 126, 190)
        heir.wait_until(lambda: hours(remote) == [1, 3, 2])
        zombie.process.send_signal(signal.SIGCONT)
        heir.stop()
        drive(remote, 191, 192, 250)
        zombie.wait_until(lambda: len(hours(remote)) >= 4)
        zombie.stop()
        assert hours(remote) == [1, 3, 2, 3]
