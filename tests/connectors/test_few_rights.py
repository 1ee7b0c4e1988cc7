"""An account that may read a type, but not keep a job's place in Kafka."""

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)
from places.jobs import copy_once, create, drive, minutes
from support.programs import Geowake
from support.secure_broker import configured


@pytest.mark.parametrize(
    ("kind", "operation"),
    [
        (ResourceType.TOPIC, AclOperation.ALL),
        (ResourceType.TOPIC, AclOperation.WRITE),
        (ResourceType.GROUP, AclOperation.ALL),
    ],
)
def test_the_place_stays_on_the_machine(broker, tmp_path, kind, operation):
    reader = configured(tmp_path, broker.password_login())
    owner = Geowake(tmp_path / "owner", broker.address)
    catalog = owner.env["GEOWAKE_CATALOG"] = reader.env["GEOWAKE_CATALOG"]
    create(owner)
    drive(owner, 1)
    names = kind, f"{catalog}-job", ResourcePatternType.PREFIXED
    rules = [
        AclBinding(*names, "User:*", "*", AclOperation.ALL, AclPermissionType.ALLOW),
        AclBinding(*names, "User:fleet", "*", operation, AclPermissionType.DENY),
    ]
    broker.topics.add_acls(rules)
    assert "the place is kept on this machine" in copy_once(reader, name="probe").stderr
    assert minutes(copy_once(reader).records) == [1]
    drive(owner, 2)
    assert minutes(copy_once(reader).records) == [2]
