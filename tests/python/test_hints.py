"""The type hints name exactly the options of the library's table."""

import inspect
import typing

import geowake
import pytest
from geowake.question import Kind, _options
from typing_extensions import get_overloads

# A view has its moment already, and does not read the history around it.
MOMENT = {"at", "log_time", "read_behind", "interpolate", "max_gap", "keep_spikes"}


def keywords(function):
    hints = typing.get_type_hints(function)
    (options,) = typing.get_args(hints["options"])
    named = set(inspect.signature(function).parameters) - {"self", "options"}
    return named | options.__optional_keys__


@pytest.mark.parametrize(
    ("method", "kind", "left_out"),
    [
        (geowake.Type.query, Kind.QUERY, set()),
        (geowake.Type.history, Kind.HISTORY, set()),
        (geowake.Type.track, Kind.TRACK, set()),
        (geowake.View.query, Kind.QUERY, MOMENT),
    ],
)
def test_a_question_s_hints_follow_the_table(method, kind, left_out):
    counting, listing = get_overloads(method)
    assert keywords(counting) == keywords(listing) == set(_options(kind)) - left_out
    assert typing.get_type_hints(counting)["return"] is int
    assert typing.get_type_hints(listing)["return"] is geowake.Table


def test_count_takes_the_rest_of_a_query_s_options():
    options = set(_options(Kind.QUERY)) - {"count"}
    assert keywords(geowake.Type.count) == options
    assert keywords(geowake.View.count) == options - MOMENT


@pytest.mark.parametrize("kind", list(Kind)[Kind.TRIPS :])
def test_a_movement_job_s_hints_add_those_of_a_run(kind):
    following, writing, listing = get_overloads(getattr(geowake.Type, kind.name.lower()))
    assert keywords(writing) == keywords(listing) <= {*_options(kind), "follow", "into"}
    assert keywords(following) - keywords(listing) == {"name", "fresh", "idle", "lateness"}
