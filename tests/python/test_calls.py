"""What a call costs in threads, and how Ctrl-C ends it."""

import os
import signal
import threading

import geowake
import numpy as np
import pandas as pd
import pytest


def fixes(count):
    numbers = np.arange(count)
    return pd.DataFrame({"id": numbers, "n": numbers, "m": numbers, "lon": 0.0, "lat": 0.0})


@pytest.fixture
def threads(monkeypatch):
    started = []
    start = threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda self: (started.append(self), start(self)))
    return started


def test_only_a_question_that_may_wait_takes_a_thread(store, request, threads):
    store.write("ships", fixes(3)).count()
    threads.clear()
    ships = store["ships"]
    assert (len(ships.history()), ships.count("n > 0"), len(ships.track("1"))) == (3, 2, 1)
    assert len(threads) == (4 if "kafka" in request.node.name else 0)


def test_the_first_question_takes_a_thread_as_it_may_upgrade(local_store, tmp_path, threads):
    local_store.write("ships", fixes(3))
    with geowake.Store(tmp_path, brokers="") as store:
        threads.clear()
        assert [store["ships"].count() for _ in range(3)] == [3, 3, 3]
    assert len(threads) == 1


def test_a_question_sees_what_another_store_has_just_done(local_store, tmp_path):
    ships = local_store.write("ships", fixes(3))
    assert ships.count() == 3
    with geowake.Store(tmp_path, brokers="") as other:
        other.write("ships", fixes(4).assign(name="new"))
        assert ships.history().to_arrow()["name"].to_pylist() == 3 * [None] + 4 * ["new"]
        other["ships"].drop()
        with pytest.raises(geowake.NotFoundError):
            ships.count()
        other.write("ships", fixes(1))
        assert ships.count() == 1


@pytest.mark.parametrize("method", ["history", "count"])
def test_a_long_question_runs_signal_handlers_and_other_threads(local_store, method):
    """It matches nothing, so no row is given. Signals that wait for its end would count as one."""
    ships = local_store.write("ships", fixes(100_000))
    other = local_store.write("other", fixes(2))
    slow = " OR ".join(f"n * m + {i} < 0" for i in range(4000))
    answers = [ships.count(), other.count()]
    heard, has_ended = threading.Event(), threading.Event()

    def interrupt_at_last(*_):
        answers.append(other.count())
        if len(answers) == 7:
            raise KeyboardInterrupt
        heard.set()

    def send_signals():
        while heard.wait() and not has_ended.is_set():
            heard.clear()
            os.kill(os.getpid(), signal.SIGUSR1)

    sender = threading.Thread(target=send_signals)
    before = signal.signal(signal.SIGUSR1, interrupt_at_last)
    try:
        sender.start()
        with pytest.raises(KeyboardInterrupt):
            heard.set()
            getattr(ships, method)(slow)
    finally:
        has_ended.set()
        heard.set()
        sender.join()
        signal.signal(signal.SIGUSR1, before)
    assert answers == [100_000] + 6 * [2]
    assert ships.count() == 100_000
