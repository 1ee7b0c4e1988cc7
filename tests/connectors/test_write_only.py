"""An account that may write a type's topic, but not read it."""

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)
from support.programs import Geowake
from support.secure_broker import configured
from support.topics import topic_of


@pytest.fixture
def accounts(broker, tmp_path):
    """The owner of a type with one feature, and the account that may only write it."""
    feed = configured(tmp_path, broker.password_login())
    owner = Geowake(tmp_path / "owner", broker.address)
    owner.env["GEOWAKE_CATALOG"] = feed.env["GEOWAKE_CATALOG"]
    owner("create", "ships", "--spec", "*geom:Point")
    owner("put", "ships", "sub", "POINT (1 1)")
    topic = ResourceType.TOPIC, topic_of(owner, "ships"), ResourcePatternType.LITERAL
    right = AclBinding(*topic, "User:fleet", "*", AclOperation.WRITE, AclPermissionType.ALLOW)
    broker.topics.add_acls([right])
    feed("query", "ships", status=1)
    return owner, feed


def test_it_writes_a_type_until_that_has_labels(accounts):
    owner, feed = accounts
    feed("put", "ships", "sub", "POINT (2 2)")
    assert "POINT (2 2)" in owner("query", "ships").stdout
    owner("put", "ships", "sub", "POINT (3 3)", "--label", "navy")
    for words in [["put", "ships", "sub", "POINT (4 4)"], ["clear", "ships"]]:
        said = feed(*words, "--auths", "navy", status=1).stderr
        assert "must read it for its labels" in said and "authoriz" in said.lower()
    assert owner("query", "ships", "--count").stdout == "0\n"
    assert "POINT (3 3)" in owner("query", "ships", "--auths", "navy").stdout
