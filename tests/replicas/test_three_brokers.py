"""Three brokers: the replication factor, and the death of a leader under load."""

import json
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.brokers import Broker
from support.pipelines import piped, run
from support.ports import reserve_addresses
from support.programs import Geowake
from support.server import DEADLINE_S, wait_until
from support.topics import Topics, topic_of

CONTROLLER = 1  # The one node that is never killed.
CARS = 60
SPEC = "n:Long,*geom:Point"


class Cluster:
    def __init__(self, folder):
        controller, *addresses = reserve_addresses(4)
        self.address = ",".join(addresses)
        self.nodes = {}
        for id, address in enumerate(addresses, 1):
            controls = id == CONTROLLER
            settings = f"""
                node.id={id}
                process.roles=broker{",controller" * controls}
                listeners=PLAINTEXT://{address}{f",CONTROLLER://{controller}" * controls}
                controller.quorum.voters={CONTROLLER}@{controller}
            """
            self.nodes[id] = Broker(folder / str(id), address, settings)
            (folder / str(id) / "cluster").write_text("ThreeBrokersOfATest00A")

    def start(self):
        with ThreadPoolExecutor() as pool:
            list(pool.map(Broker.start, self.nodes.values()))
        self.topics = Topics(self.nodes[CONTROLLER].address)
        wait_until(lambda: len(self.topics.admin.list_topics().brokers) == len(self.nodes))

    def partitions(self, topic):
        return list(self.topics.admin.list_topics(topic).topics[topic].partitions.values())

    def copies(self, topic):
        """How many there are, and how many must have a record before it is acknowledged."""
        in_sync = self.topics.settings_of(topic)["min.insync.replicas"]
        return len(self.partitions(topic)[0].replicas), int(in_sync)

    def has_copied(self, follower, topic, partition):
        def stored_bytes(id):
            folder = self.nodes[id].folder / "data" / f"{topic}-{partition.id}"
            return sum(segment.stat().st_size for segment in folder.glob("*.log"))

        return stored_bytes(follower) == stored_bytes(partition.leader)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.start()
        yield cluster
    finally:
        for node in cluster.nodes.values():
            node.kill()


def test_every_way_to_set_the_replication_factor(cluster, tmp_path):
    import geowake as package

    geowake = Geowake(tmp_path / "data", cluster.address)
    catalog = geowake.env["GEOWAKE_CATALOG"]

    def create(name, *words):
        said = geowake("create", name, "--spec", SPEC, *words).stderr
        return cluster.copies(topic_of(geowake, name)), "on one broker only" in said

    with package.Store(
        geowake.data, brokers=cluster.address, catalog=catalog, replication_factor=3
    ) as store:
        store.create("python", SPEC)
    assert cluster.copies(catalog) == cluster.copies(topic_of(geowake, "python")) == (3, 2)
    assert create("unset") == ((1, 1), True)
    (tmp_path / "file").write_text("replication.factor=2")
    geowake.env["GEOWAKE_KAFKA_CONFIG"] = str(tmp_path / "file")
    assert create("file") == ((2, 1), False)
    geowake.env["GEOWAKE_REPLICATION_FACTOR"] = "3"
    assert create("variable", "--wire", "geomesa") == ((3, 2), False)
    assert create("option", "--replication-factor", 1) == ((1, 1), False)
    too_many = geowake("create", "x", "--spec", SPEC, "--replication-factor", 4, status=1)
    assert "only 3 broker" in too_many.stderr

    geowake("alter", "python", "--retention", "1d")
    assert cluster.copies(topic_of(geowake, "python")) == (3, 2)
    elsewhere = {"brokers": cluster.address, "kafka": {"replication.factor": 2}}
    run(geowake, piped(sinks=[{"topic": "inherits"}, {"topic": "own", **elsewhere}]), [{"n": 1}])
    assert (cluster.copies("inherits"), cluster.copies("own")) == ((3, 2), (2, 1))


class Load:
    """One writer, which numbers its records from 1 and gives each to the next car."""

    def __init__(self, geowake):
        self.process = geowake.start("ingest", "cars", "-", "--id", "id", stdin=subprocess.PIPE)
        self.count = 0
        self.is_ending = False
        self.feeder = threading.Thread(target=self.feed)
        self.feeder.start()

    def feed(self):
        with self.process.stdin as pipe:
            pipe.write("id,n,lon,lat\n")
            while not self.is_ending:
                numbers = range(self.count + 1, self.count + 21)
                pipe.writelines(f"{n % CARS},{n},1,2\n" for n in numbers)
                pipe.flush()
                self.count = numbers[-1]
                time.sleep(0.004)

    def end(self):
        """Gives the status: with 0, every record was acknowledged."""
        self.is_ending = True
        self.feeder.join()
        return self.process.wait(DEADLINE_S)


def by_car(versions):
    cars = {}
    for car, n in versions:
        cars.setdefault(car, []).append(int(n))
    cars.pop("probe", None)
    return cars


def read(geowake, command):
    header, *rows = (line.split(",") for line in geowake(command, "cars").stdout.splitlines())
    return by_car((row[0], row[header.index("n")]) for row in rows)


def test_nothing_acknowledged_is_lost_or_doubled_when_a_leader_dies(cluster, tmp_path, request):
    reader, writer, fresh = (Geowake(tmp_path / name, cluster.address) for name in "abc")
    for each in reader, writer, fresh:
        each.env["GEOWAKE_CATALOG"] = "fleet"
    writer("create", "cars", "--spec", SPEC, "--partitions", 3, "--replication-factor", 3)
    topic = topic_of(writer, "cars")
    heard = tmp_path / "heard"
    with heard.open("w") as out:
        listener = reader.start("listen", "cars", "--format", "geojsonl", stdout=out)
    request.addfinalizer(listener.kill)

    def count_heard():
        assert listener.poll() is None
        return heard.read_bytes().count(b"\n")

    wait_until(lambda: writer("put", "cars", "probe", "POINT (0 0)", "n=0") and count_heard())
    load = Load(writer)
    request.addfinalizer(load.process.kill)
    wait_until(lambda: count_heard() > 5000)

    # With one follower paused, the other has records that the leader dies without acknowledging.
    # The writer must send those again, and best to that other follower.
    wait_until(lambda: all(len(each.isrs) == 3 for each in cluster.partitions(topic)))
    mortal = [each for each in cluster.partitions(topic) if each.leader != CONTROLLER]
    victim = min(mortal, key=lambda each: each.replicas.index(CONTROLLER))
    (paused,) = set(cluster.nodes) - {CONTROLLER, victim.leader}
    cluster.nodes[paused].send_signal(signal.SIGSTOP)
    enough = load.count + 500
    wait_until(lambda: load.count > enough)
    wait_until(lambda: cluster.has_copied(CONTROLLER, topic, victim))
    cluster.nodes[victim.leader].kill()
    cluster.nodes[paused].send_signal(signal.SIGCONT)

    # Programs that start while the cluster still names the dead leader.
    with ThreadPoolExecutor() as pool:
        query = pool.submit(writer, "query", "cars")
        writer("put", "cars", "probe", "POINT (0 0)", "n=0")
        query.result()
    wait_until(
        lambda: all(each.leader in (CONTROLLER, paused) for each in cluster.partitions(topic))
    )
    enough = load.count + 5000
    wait_until(lambda: count_heard() > enough)
    assert load.end() == 0

    expected = by_car((str(n % CARS), n) for n in range(1, load.count + 1))
    newest = {car: numbers[-1:] for car, numbers in expected.items()}

    def versions_heard():
        features = map(json.loads, heard.read_text().split("\n")[:-1])
        return by_car((each["id"], each["properties"]["n"]) for each in features)

    wait_until(lambda: {car: numbers[-1:] for car, numbers in versions_heard().items()} == newest)
    assert versions_heard() == expected
    listener.terminate()
    listener.wait(DEADLINE_S)
    for each in reader, fresh:
        assert read(each, "history") == expected
        assert read(each, "query") == newest
        each("verify")

    # The last broker would lose what it alone acknowledged.
    cluster.nodes[paused].stop()
    wait_until(lambda: all(each.isrs == [CONTROLLER] for each in cluster.partitions(topic)))
    refusal = writer("put", "cars", "late", "POINT (0 0)", "--timeout", "2s", status=1).stderr
    assert "in sync" in refusal
