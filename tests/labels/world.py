"""A store, a server with a token for each reader, and the model that they should agree with."""

import json
import subprocess
import uuid
from datetime import datetime, timedelta, timezone

from labels.clients import open_store
from labels.model import AUDIENCES, EVERYONE, Model
from support.programs import PROGRAM_DIR
from support.server import DEADLINE_S, Server

READERS = sorted(EVERYONE)
SPEC = "name:String,note:String,dtg:Date,*geom:Point"
START = datetime(2020, 1, 1, tzinfo=timezone.utc)
SEA = "POLYGON ((0 0, 60 0, 60 60, 0 60, 0 0))"
# Every id and value is a word like these, so that it can be found in an answer of any format.
ZONES = {f"zone{number:03}x": label for number, label in enumerate(AUDIENCES)}
PUBLIC_ZONE = "zone000x"
OBJECT_VIEW = {
    "view": "Ships",
    "key": "ships",
    "properties": {"name": "name", "note": "note", "zones": "'ships' is in 'zones'"},
    "roles": ["Any"],
}


def time_of(second):
    return START + timedelta(seconds=second)


def stamp(second):
    return f"{time_of(second):%Y-%m-%dT%H:%M:%SZ}"


def longitude(version):
    return 1 + version.second / 1000


def token_of(auths):
    return f"{auths}-0123456789abcdef".replace(",", "-")


class World:
    def __init__(self, geowake, stack, topics=None):
        self.geowake, self.stack, self.topics = geowake, stack, topics
        self.folder = geowake.data.parent
        self.model = Model()
        self.stores = {auths: stack.enter_context(open_store(geowake, auths)) for auths in READERS}
        store = self.stores[""]
        store.create("ships", SPEC, time="dtg", partitions=3)
        store.create("zones", "*geom:Polygon", partitions=1)
        store.create("feed", f"{SPEC},ship:String", partitions=1)
        geowake("layer", "recent", "ships", f"dtg > '{stamp(0)}'", "--columns", "name,note")
        for zone, label in ZONES.items():
            geowake("put", "zones", zone, SEA, "--label", label)
        rights = {"read": ["*"], "write": ["*"], "manage": ["*"]}
        tokens = [
            {
                "token": token_of(auths),
                "authorizations": auths.split(",") if auths else [],
                **rights,
            }
            for auths in READERS
        ]
        options = ["--tokens", self.save({"tokens": tokens}), "--run", self.save(OBJECT_VIEW)]
        self.server = stack.enter_context(Server(geowake, *options, "--auths", "army,navy"))

    def save(self, document):
        path = self.folder / f"{uuid.uuid4().hex}.json"
        path.write_text(json.dumps(document))
        return path

    def call(self, auths, *words, program="geowake", stdin=""):
        return subprocess.run(
            [PROGRAM_DIR / program, *map(str, words)],
            env={**self.geowake.env, "GEOWAKE_AUTHS": auths},
            input=stdin,
            text=True,
            capture_output=True,
            timeout=DEADLINE_S,
        )

    def output(self, auths, *words, **options):
        result = self.call(auths, *words, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def run(self, auths, source, sinks, *stages, records=()):
        """Runs a pipeline of its own to the end. Its dead letters go to its output."""
        if "file" not in source:
            source = {**source, "consumer_timeout": "50ms"}
        parts = {"source": source, "stages": stages, "sinks": sinks, "dead_letters": {"file": "-"}}
        path = self.save({"name": uuid.uuid4().hex, **parts})
        lines = "".join(f"{json.dumps(each)}\n" for each in records)
        return self.output(auths, "run", path, stdin=lines)

    def request(self, auths, method, path, **options):
        headers = {"Authorization": f"Bearer {token_of(auths)}"}
        return self.server.session.request(
            method, self.server.url + path, headers=headers, timeout=DEADLINE_S, **options
        )
