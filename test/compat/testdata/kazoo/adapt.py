"""A pytest plugin that runs those of kazoo's tests that use a server, but for the ones that need Kerberos."""

import gc
import socket
import sys
from unittest.mock import MagicMock

import pytest
from kazoo.testing import KazooTestHarness
from kazoo.testing.common import ManagedZooKeeper, ZookeeperCluster
from kazoo.tests.util import wait


def count_objects(type_name: str) -> int:
    return sum(type(o).__name__ == type_name for o in gc.get_objects())


# conda-forge has no objgraph, of which the tests use one function.
sys.modules["objgraph"] = MagicMock(count=count_objects)


def serves(member: ManagedZooKeeper) -> bool:
    try:
        with socket.create_connection((member.host, member.client_port), timeout=5) as conn:
            conn.sendall(b"srvr")
            return not {b"Mode: leader\n", b"Mode: follower\n"}.isdisjoint(conn.makefile("rb"))
    except OSError:
        return False


def start(cluster: ZookeeperCluster) -> None:
    for member in cluster:
        member.run()
    wait(lambda: all(map(serves, cluster)), timeout=60)


# The harness would sleep for two seconds, whether that is too long or too short.
ZookeeperCluster.start = start

# These repeat other tests under another Python event loop, or check kazoo's own build.
LEFT_OUT = ("test_eventlet_handler.py", "test_gevent_handler.py", "test_build.py")


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    items[:] = [
        item
        for item in items
        if item.cls is not None
        and issubclass(item.cls, KazooTestHarness)
        and item.path.name not in LEFT_OUT
        and "GSSAPI" not in item.cls.__name__
    ]
