"""Random writes by every path, then reads by every path, against a model.

Each value is written once, so a word in an answer shows which version it came from. The reader with
every authorization checks the whole history, and so that no hidden feature has changed.
"""

import itertools
import os
import random
from contextlib import ExitStack

import pytest
from labels.model import AUDIENCES, Version
from labels.readers import derive_and_read, hear, read_all, start_listeners
from labels.world import READERS, World
from labels.writers import PATHS, Step

# GEOWAKE_TEST_SEEDS=N tries N seeds on each log, in place of 1.
SEEDS = range(int(os.environ.get("GEOWAKE_TEST_SEEDS", "1")))
PATH_NAMED = {repr(path): path for path in PATHS}


class Trial:
    def __init__(self, world, seed):
        self.world, self.model = world, world.model
        self.random = random.Random(seed)
        self.numbers = itertools.count(1)
        self.ships = []
        self.outcomes = set()

    def make_row(self, fid, may_be_late=False):
        """No two have one time. A late one goes back by up to 30 rows."""
        number = next(self.numbers)
        is_late = may_be_late and self.random.random() < 0.25
        back = self.random.randint(1, 30) if is_late else 0
        return Version(fid, 1000 + (number - back) * 31 + back, f"value{number:03}x")

    def pick_ship(self):
        if len(self.ships) < 4 or self.random.random() < 0.07:
            self.ships.append(f"ship{len(self.ships):03}x")
            return self.ships[-1]
        return self.random.choice(self.ships)

    def make_step(self, path):
        pick = self.random.choice
        fids = [self.pick_ship() for _ in range(self.random.randint(1, path.most_rows))]
        rows = [self.make_row(fid, may_be_late=path.verb != "merge") for fid in fids]
        label = pick([None, None, None, "", *AUDIENCES]) if path.names_labels else None
        return Step(path, pick(READERS), label, rows)

    def predict(self, step):
        """Applies the step to the model, and says whether any of it is refused."""
        model, auths, verb = self.model, step.auths, step.path.verb
        if step.path.has_token and auths not in AUDIENCES[step.label or ""]:
            return True
        if verb == "clear":
            return not model.clear(auths)
        if verb == "post" and step.rows[0].fid in model.current:
            return True
        if verb == "delete" and step.path.has_token and step.rows[0].fid not in model.current:
            return True
        if step.path.is_all_or_none and not all(
            model.may_put(row, auths, step.label) for row in step.rows
        ):
            return True
        if verb == "delete":
            return not all([model.delete(row.fid, auths) for row in step.rows])
        if verb == "merge":
            return not all([model.merge(row, auths) for row in step.rows])
        return not all([model.put(row, auths, step.label, verb == "derive") for row in step.rows])

    def take(self, step):
        is_refused = self.predict(step)
        assert step.path.write(self.world, step) == is_refused, step
        self.outcomes.add((step.path.verb, is_refused))

    def write(self, rounds):
        """Each round takes every path. The last has no clears, so that features are left."""
        for left in reversed(range(rounds)):
            paths = [path for path in PATHS if left or path.verb != "clear"]
            for path in self.random.sample(paths, len(paths)):
                self.take(self.make_step(path))

    def write_last(self):
        """Gives the values of public ships, which are enough to fall in every partition."""
        rows = [self.make_row(f"ship{900 + number}x") for number in range(12)]
        self.take(Step(PATH_NAMED["http_ingest"], "", None, rows))
        return [row.name for row in rows]


def check(world, seed, rounds):
    trial = Trial(world, seed)
    listeners = [(auths, *each) for auths in READERS for each in start_listeners(world, auths)]
    trial.write(rounds)
    last_values = trial.write_last()
    faults = [fault for each in listeners for fault in hear(world, *each, last_values)]
    second = trial.random.choice(world.model.versions).second
    faults += read_all(world, second, trial.random.choice(trial.ships[:4]))[1]
    faults += derive_and_read(world, trial.random.choice(READERS[1:]))
    assert faults == []
    return trial


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.mark.parametrize("seed", SEEDS)
def test_on_the_embedded_log(geowake, stack, seed):
    trial = check(World(geowake, stack), seed, rounds=10)
    assert trial.outcomes == {(path.verb, each) for path in PATHS for each in [True, False]}


@pytest.mark.parametrize("seed", SEEDS)
def test_on_kafka(on_kafka, topics, stack, seed):
    check(World(on_kafka, stack, topics), 1000 + seed, rounds=4)


def test_a_planted_leak_is_found_on_every_path(geowake, stack):
    world = World(geowake, stack)
    trial, put = Trial(world, 0), PATH_NAMED["command_put"]
    listeners = list(start_listeners(world, ""))
    step = Step(put, "navy", "navy", [trial.make_row("ship000x")])
    trial.predict(step)
    put.write(world, Step(put, "navy", "", step.rows))  # A writer that drops the label.
    last_values = trial.write_last()
    paths, faults = read_all(world, step.rows[0].second, "ship000x")
    faults += [fault for each in listeners for fault in hear(world, "", *each, last_values)]
    faults += derive_and_read(world, "army")
    leaking = {path for _, path, fault, _ in faults if fault == "leaks"}
    assert leaking == paths | {path for path, _ in listeners} | {"visits", "totals", "copies"}


def test_a_planted_change_of_a_hidden_feature_is_found(geowake, stack):
    world = World(geowake, stack)
    trial = Trial(world, 0)
    trial.take(Step(PATH_NAMED["command_put"], "", "navy", [trial.make_row("ship000x")]))
    geowake("delete", "ships", "ship000x", "--auths", "navy")
    _, faults = read_all(world, 0, "ship000x")
    assert ("navy", "query ships", "lacks", ["value001x"]) in faults
