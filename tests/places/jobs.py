"""A job that counts each car's fixes by the hour, so that a fix which is lost or doubled shows."""

from support.pipelines import run

HOURLY = {"assigner": "tumbling", "size": "1h", "type": "event_time", "watermark_column": "dtg"}
COUNTING = HOURLY | {
    "allowed_lateness": 1,
    "idle": "1h",
    "key": "$id",
    "aggregates": {"n": "count", "note": "last(note)"},
}
OUT = {"file": "-"}


def create(machine):
    machine("create", "cars", "--spec", "dtg:Date,note:String,*geom:Point", "--time", "dtg")


def time_of(minute):
    return f"2020-01-01T{minute // 60:02}:{minute % 60:02}:00Z"


def drive(machine, *minutes, car="a", note="x"):
    rows = "".join(f"{car},{time_of(minute)},{note},1,2\n" for minute in minutes)
    machine("ingest", "cars", "-", "--id", "id", stdin=f"id,dtg,note,lon,lat\n{rows}")


def job(*stages, sinks=OUT, **source):
    source = source if "topic" in source else {"type": "cars", **source}
    return {"name": "job", "source": source, "stages": stages, "sinks": sinks, "checkpoint": "50ms"}


def counter(**options):
    return job({"window": COUNTING}, **options)


def counts(records):
    return [each["n"] for each in records]


def copy_once(machine, status=0, **fields):
    """Runs a job with no state to the end of the type."""
    return run(machine, job(consumer_timeout=1) | fields, status=status)


def minutes(records):
    return [int(each["dtg"][14:16]) for each in records]
