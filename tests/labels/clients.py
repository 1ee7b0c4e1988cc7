"""What the tests of labels need to reach a store."""

import subprocess
from contextlib import contextmanager

CANVAS = {"left": -2e7, "top": 2e7, "resolution": 4e4, "width": 1000, "height": 1000}


def open_store(geowake, auths):
    from geowake import Store

    brokers, catalog = (geowake.env[f"GEOWAKE_{name}"] for name in ("BROKERS", "CATALOG"))
    return Store(geowake.data, brokers=brokers, catalog=catalog, authorizations=auths)


@contextmanager
def following(geowake, *words):
    """Gives the command's lines, once it has said that it follows."""
    with geowake.start(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert any(line.startswith(("Listening", "Following")) for line in process.stderr)
            yield process.stdout
        finally:
            process.terminate()
