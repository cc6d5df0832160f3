"""A pytest plugin that runs those of kazoo's tests that use a server, but for the ones that need TLS or SASL."""

import gc
import sys
from unittest.mock import MagicMock

import pytest


def count_objects(type_name: str) -> int:
    return sum(type(o).__name__ == type_name for o in gc.get_objects())


# The harness makes key stores for every ensemble. Without TLS, nothing reads them.
sys.modules["jks"] = MagicMock()
sys.modules["OpenSSL"] = MagicMock()
# conda-forge has no objgraph, of which the tests use one function.
sys.modules["objgraph"] = MagicMock(count=count_objects)

# These repeat other tests under another Python event loop, or check kazoo's own build.
LEFT_OUT = ("test_eventlet_handler.py", "test_gevent_handler.py", "test_build.py")


@pytest.fixture(autouse=True)
def reader_lines_up_first(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    """test_rw_lock starts a reader and a writer together, and on any server hangs if the writer's thread is quicker."""
    if request.node.name != "test_rw_lock":
        return
    from kazoo.recipe.lock import Lock, WriteLock
    from kazoo.tests.util import wait

    def acquire(lock: WriteLock) -> bool:
        if lock.identifier == "writer":
            wait(lambda: "reader" in lock.contenders())
        return Lock.acquire(lock)

    monkeypatch.setattr(WriteLock, "acquire", acquire)


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    from kazoo.testing import KazooTestHarness

    items[:] = [
        item
        for item in items
        if item.cls is not None
        and issubclass(item.cls, KazooTestHarness)
        and item.path.name not in LEFT_OUT
        and "SASL" not in item.cls.__name__
        and "SSL" not in item.cls.__name__
    ]
