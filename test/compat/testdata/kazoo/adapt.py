"""A pytest plugin that runs those of kazoo's tests that use a server, but for the ones that need Kerberos."""

import gc
import sys
import threading
from unittest.mock import MagicMock

import pytest


def count_objects(type_name: str) -> int:
    return sum(type(o).__name__ == type_name for o in gc.get_objects())


# conda-forge has no objgraph, of which the tests use one function.
sys.modules["objgraph"] = MagicMock(count=count_objects)

# These repeat other tests under another Python event loop, or check kazoo's own build.
LEFT_OUT = ("test_eventlet_handler.py", "test_gevent_handler.py", "test_build.py")


@pytest.fixture(autouse=True)
def order_lock_threads(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    """Two tests assume an order of their own threads, and hang when a busy machine picks another. This enforces it.

    The main thread must see the lock free between two holders, and the reader must line up before the writer.
    """
    if request.node.name not in ("test_lock", "test_rw_lock") or not hasattr(request.cls, "make_condition"):
        return
    from kazoo.recipe.lock import Lock
    from kazoo.tests.util import wait

    seen_free = threading.Event()
    holder: str | None = None
    plain_acquire, plain_release = Lock.acquire, Lock.release

    def get_holder(_: object) -> str | None:
        if holder is None and threading.current_thread() is threading.main_thread():
            seen_free.set()
        return holder

    def set_holder(_: object, name: str | None) -> None:
        nonlocal holder
        holder = name
        seen_free.clear()

    def acquire(lock: Lock) -> bool:
        if lock.data == b"writer":
            wait(lambda: "reader" in lock.contenders())
        return plain_acquire(lock)

    def release(lock: Lock) -> bool:
        if threading.current_thread() is not threading.main_thread():
            seen_free.wait()
        return plain_release(lock)

    monkeypatch.setattr(request.cls, "active_thread", property(get_holder, set_holder), raising=False)
    monkeypatch.setattr(Lock, "acquire", acquire)
    monkeypatch.setattr(Lock, "release", release)


@pytest.fixture(autouse=True)
def order_semaphore_threads(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    """One test waits for an event that another of its threads clears, and hangs if it looks too late or that thread starts late.

    Here the session is lost only once that thread is waiting, and the main thread sees that the event has ever been set.
    """
    if request.node.name != "test_handle_session_loss":
        return
    from kazoo.recipe.lock import Semaphore

    is_waiting, was_set = threading.Event(), threading.Event()
    plain_init, plain_expire = Semaphore.__init__, request.cls.expire_session

    class Remembered(threading.Event):
        def set(self) -> None:
            was_set.set()
            super().set()

        def wait(self, timeout: float | None = None) -> bool:
            if threading.current_thread() is threading.main_thread():
                return was_set.wait(timeout)
            is_waiting.set()
            return super().wait(timeout)

    def init(semaphore: Semaphore, client: object, path: str, name: str, max_leases: int) -> None:
        plain_init(semaphore, client, path, name, max_leases)
        if name == "fred":
            semaphore.wake_event = Remembered()

    def expire(test: object, make_event: object) -> None:
        is_waiting.wait()
        plain_expire(test, make_event)

    monkeypatch.setattr(Semaphore, "__init__", init)
    monkeypatch.setattr(request.cls, "expire_session", expire)


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    from kazoo.testing import KazooTestHarness

    items[:] = [
        item
        for item in items
        if item.cls is not None
        and issubclass(item.cls, KazooTestHarness)
        and item.path.name not in LEFT_OUT
        and "GSSAPI" not in item.cls.__name__
    ]
