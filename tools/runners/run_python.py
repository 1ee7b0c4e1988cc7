"""Runs a user's Python function for a pipeline.

The first line of input gives the code. Each later line is a JSON array of arguments, and gets one
line back: the result, {"$error": why}, or {"$retry": why}. What the code prints goes to standard
error.
"""

import datetime
import json
import os
import socket
import sys
import traceback
import types
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def log(level: str) -> Callable[..., None]:
    return lambda *words: print(f"{level}:", *words, file=sys.stderr)


class Context(types.SimpleNamespace):
    """The second argument of a transform: where the record came from, and what it gives."""

    log_info = staticmethod(log("info"))
    log_warning = staticmethod(log("warning"))
    log_error = staticmethod(log("error"))

    def add_measurement(self, ingestion_id: str, value: Any, date: Any = None) -> None:
        self.measurements.append({"ingestionId": ingestion_id, "value": value, "date": date})


def as_transform(function: Function) -> Function:
    code = getattr(function, "__code__", None)
    takes_context = code is not None and code.co_argcount > 1

    def transform(record: Any, origin: dict[str, Any]) -> Any:
        context = Context(**origin, measurements=[])
        record = bytes(record) if context.binary else record
        result = function(record, context) if takes_context else function(record)
        if isinstance(result, types.GeneratorType):
            result = list(result)
        if isinstance(result, dict) and result.get("$retry"):
            return {"$retry": str(result["$retry"])}
        if not context.measurements:
            return result
        results = result if isinstance(result, list) else [] if result is None else [result]
        return context.measurements + results

    return transform


class Record(dict[str, Any]):
    """An argument of a reduce function. As in PyFlink, `a[0]` and `a.name` read fields too."""

    def __init__(self, fields: dict[str, Any], order: list[str]) -> None:
        super().__init__(fields)
        self._order = order  # The same for both arguments, however their JSON was ordered.

    def __missing__(self, key: Any) -> Any:
        if not isinstance(key, int):
            raise KeyError(key)
        return self.get(self._order[key])

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the record has no field {name}")
        return self[name]


def as_reduce(function: Function) -> Function:
    def reduce(a: dict[str, Any], b: dict[str, Any]) -> Any:
        result = function(Record(a, list(a)), Record(b, list(a)))
        if not isinstance(result, tuple):
            return result
        if len(result) != len(a):
            raise ValueError(f"it gave {len(result)} values for the fields {', '.join(a)}")
        return dict(zip(a, result, strict=True))

    return reduce


def offer_pyflink_row() -> None:
    common = sys.modules["pyflink.common"] = types.ModuleType("pyflink.common")
    vars(common).update(Row=lambda *values, **fields: values or fields)


def find_function(setup: dict[str, str]) -> Function:
    code = compile(setup["code"], setup["name"], "exec")
    module = sys.modules["script"] = types.ModuleType("script")
    names = vars(module)

    def run_whole(record: Any) -> Any:
        names.update(data_prev=record, data_out=record)
        exec(code, names)
        return names["data_out"]

    if "data_prev" in code.co_names:
        return run_whole
    exec(code, names)
    own = {
        name: value
        for name, value in names.items()
        if isinstance(value, types.FunctionType) and value.__module__ == "script"
    }
    wanted = setup["function"] or (next(iter(own)) if len(own) == 1 else setup["role"])
    function: Function | None = (names if setup["function"] else own).get(wanted)
    if not callable(function):
        raise NameError(f"it defines no function {wanted}")
    return function


def to_plain(value: Any) -> Any:
    if isinstance(value, datetime.date):
        return value.isoformat()
    if hasattr(value, "__geo_interface__"):
        return value.__geo_interface__
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


STRICT = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=to_plain)


def encode(result: Any) -> str:
    """NaN, which is how pandas spells a missing value, becomes null, as it does in JavaScript."""
    try:
        return STRICT.encode(result)
    except ValueError:
        text = json.dumps(result, default=to_plain)
        return STRICT.encode(json.loads(text, parse_constant=lambda _: None))


def is_outage(error: BaseException) -> bool:
    """Clients wrap the socket's error in their own. A server that is down is no record's fault."""
    cause: BaseException | None = error
    for _ in range(32):  # Causes may form a ring.
        if cause is None:
            break
        status = getattr(cause, "code", getattr(getattr(cause, "response", 0), "status_code", 0))
        if isinstance(cause, (ConnectionError, TimeoutError, socket.timeout, socket.gaierror)):
            return True
        if isinstance(cause, OSError) and status in (429, 502, 503, 504):
            return True
        cause = cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__)
    return False


def describe(error: BaseException, name: str) -> str:
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename == name]
    place = f" ({name}, line {frames[-1].lineno})" if frames else ""
    return json.dumps(
        {"$retry" if is_outage(error) else "$error": f"{type(error).__name__}: {error}{place}"}
    )


def main() -> None:
    calls, results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    sys.path[0] = os.getcwd()

    setup = json.loads(calls.readline())
    if setup["role"] == "reduce":
        offer_pyflink_row()
    try:
        function = find_function(setup)
    except Exception as error:
        results.write(describe(error, setup["name"]) + "\n")
        return
    if setup["role"] == "transform":
        function = as_transform(function)
    elif setup["role"] == "reduce":
        function = as_reduce(function)
    results.write("true\n")
    for line in calls:
        try:
            result = encode(function(*json.loads(line)))
        except Exception as error:
            result = describe(error, setup["name"])
        results.write(result + "\n")


if __name__ == "__main__":
    main()
