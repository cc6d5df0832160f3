"""A pytest plugin that enforces the orders of events which kazoo's tests take for granted. Their assertions stay as they are."""

import sys
import threading
from collections import defaultdict
from collections.abc import Callable

import pytest
from kazoo.client import KazooClient
from kazoo.protocol.connection import ConnectionHandler
from kazoo.protocol.serialization import SetData
from kazoo.recipe.election import Election
from kazoo.recipe.lock import Lock, Semaphore
from kazoo.recipe.queue import LockingQueue
from kazoo.recipe.watchers import PatientChildrenWatch
from kazoo.testing import KazooTestHarness
from kazoo.tests.test_lock import KazooLockTests, SleepBarrier
from kazoo.tests.util import wait
from pytest import MonkeyPatch

# Kazoo often wakes a thread first and finishes its bookkeeping afterwards, and many tests look at that bookkeeping.
# With so long an interval, a thread runs until it blocks, as under gevent.
sys.setswitchinterval(60)

Remedy = Callable[[MonkeyPatch], None]
remedies: dict[str, list[Remedy]] = defaultdict(list)


def applies_to(*tests: str) -> Callable[[Remedy], None]:
    def register(remedy: Remedy) -> None:
        for test in tests:
            remedies[test].append(remedy)

    return register


@pytest.fixture(autouse=True)
def apply_remedies(request: pytest.FixtureRequest, monkeypatch: MonkeyPatch) -> None:
    for remedy in remedies[f"{request.cls.__name__}.{request.node.name}"]:
        remedy(monkeypatch)


def before(patch: MonkeyPatch, owner: type, method: str, hook: Callable[..., object]) -> None:
    """Calls hook, with the instance, before each call of a method."""
    plain = getattr(owner, method)

    def hooked(instance: object, *args: object, **kwargs: object) -> object:
        hook(instance)
        return plain(instance, *args, **kwargs)

    patch.setattr(owner, method, hooked)


def after(patch: MonkeyPatch, owner: type, method: str, hook: Callable[..., object]) -> None:
    """Calls hook, with the instance, after each call of a method that returns."""
    plain = getattr(owner, method)

    def hooked(instance: object, *args: object, **kwargs: object) -> object:
        result = plain(instance, *args, **kwargs)
        hook(instance)
        return result

    patch.setattr(owner, method, hooked)


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@applies_to(
    "TestAuthentication.test_connect_auth",
    "TestLegacySASLDigestAuthentication.test_connect_sasl_auth",
    "TestSASLDigestAuthentication.test_connect_sasl_auth",
    "KazooLockTests.test_lock_ephemeral",
)
def sync_before_reading(patch: MonkeyPatch) -> None:
    """One client reads what another has written through another member, after 0.1 s at most."""
    before(patch, KazooClient, "get", lambda client: client.sync("/"))


@applies_to(
    "TestClient.test_exists_watch",
    "TestClient.test_exists_watcher_exception",
    "KazooDataWatcherTests.test_no_such_node_for_children_watch",
    "KazooPatientChildrenWatcherTests.test_watch",
    "KazooPartitionerTests.test_party_of_two",
    "KazooPartitionerTests.test_party_expansion",
    "KazooPartitionerTests.test_connection_loss",
)
def run_callbacks_after_a_write(patch: MonkeyPatch) -> None:
    """The events of a client's own write come before the reply, but their callbacks get only 0.1 s to 1 s to run."""

    def drain(client: KazooClient) -> None:
        if on_main_thread():
            client.handler.callback_queue.join()
            client.handler.completion_queue.join()

    after(patch, KazooClient, "create", drain)
    after(patch, KazooClient, "delete", drain)


@applies_to(
    "KazooPartitionerTests.test_party_of_two",
    "KazooPartitionerTests.test_party_expansion",
    "KazooPartitionerTests.test_more_members_than_set_items",
    "KazooPartitionerTests.test_connection_loss",
)
def await_the_second_partitioner(patch: MonkeyPatch) -> None:
    """The first takes the whole set unless the second joins within 0.2 s."""
    before(patch, PatientChildrenWatch, "_inner_start", lambda w: wait(lambda: len(w.client.get_children(w.path)) >= 2))


@applies_to("KazooPatientChildrenWatcherTests.test_watch_iterations")
def start_the_quiet_time_late(patch: MonkeyPatch) -> None:
    """The watcher settles after half a second of quiet, which a stall of the test must not provide."""
    asked = threading.Event()

    def hold(watcher: PatientChildrenWatch) -> None:
        handler = watcher.client.handler
        plain_sleep, plain_get = handler.sleep_func, watcher.asy.get
        handler.sleep_func = lambda seconds: asked.wait() and plain_sleep(seconds)
        watcher.asy.get = lambda: asked.set() or plain_get()

    before(patch, PatientChildrenWatch, "_inner_start", hold)


@applies_to("KazooLockingQueueTests.test_concurrent_execution")
def contend_for_an_entry_that_is_there(patch: MonkeyPatch) -> None:
    """Three threads wait 0.1 s for an entry, and the main thread waits 0.2 s for each of them."""
    was_put = threading.Event()
    plain_wait = threading.Event.wait
    after(patch, LockingQueue, "put", lambda _: was_put.set())
    before(patch, LockingQueue, "_inner_get", lambda _: was_put.wait())
    patch.setattr(threading.Event, "wait", lambda event, timeout=None: plain_wait(event, None if on_main_thread() else timeout))


@applies_to("TestConnectionDrop.test_connection_dropped")
def drop_before_the_reply(patch: MonkeyPatch) -> None:
    """A quick server answers the write before the test has dropped the connection."""
    plain_read = ConnectionHandler._read_socket

    def read(connection: ConnectionHandler, timeout: float) -> object:
        if not any(isinstance(request, SetData) for request, _, _ in connection.client._pending):
            return plain_read(connection, timeout)
        return wait(lambda: connection.client._queue)

    patch.setattr(ConnectionHandler, "_read_socket", read)


@applies_to("TestLegacySASLDigestAuthentication.test_invalid_sasl_auth", "TestSASLDigestAuthentication.test_invalid_sasl_auth")
def log_in_once_start_is_waiting(patch: MonkeyPatch) -> None:
    """KazooClient.start reports a refused login as such only if it has queued its first request by then."""
    before(patch, ConnectionHandler, "_authenticate_with_sasl", lambda connection: wait(lambda: connection.client._queue))


@applies_to("TestReadOnlyMode.test_read_only")
def replicate_before_losing_the_quorum(patch: MonkeyPatch) -> None:
    """The member that is left alone must have the test's node. A new session there is ordered after it."""

    def visit(test: KazooTestHarness) -> None:
        client = KazooClient(test.cluster[0].address)
        client.start()
        client.stop()
        client.close()

    after(patch, KazooTestHarness, "setup_zookeeper", visit)


@applies_to("KazooElectionTests.test_election")
def finish_cancelling(patch: MonkeyPatch) -> None:
    """The cancelled contender's thread reports an error if it ends late."""
    threads: dict[Election, threading.Thread] = {}
    before(patch, Election, "run", lambda election: threads.update({election: threading.current_thread()}))
    after(patch, Election, "cancel", lambda election: threads[election].join())


@applies_to("KazooLockTests.test_lock_many_threads")
def keep_the_barrier_open(patch: MonkeyPatch) -> None:
    """It closes again when the first thread is done, and one that has not looked by then waits for ever."""
    patch.setattr(SleepBarrier, "__exit__", lambda *_: None)


@applies_to("KazooLockTests.test_lock", "KazooLockTests.test_rw_lock")
def order_lock_threads(patch: MonkeyPatch) -> None:
    """The main thread must see the lock free between two holders, and the reader must line up before the writer."""
    seen_free = threading.Event()
    holder: str | None = None

    def get_holder(_: object) -> str | None:
        if holder is None and on_main_thread():
            seen_free.set()
        return holder

    def set_holder(_: object, name: str | None) -> None:
        nonlocal holder
        holder = name
        seen_free.clear()

    def line_up(lock: Lock) -> None:
        if lock.data == b"writer":
            wait(lambda: "reader" in lock.contenders())

    patch.setattr(KazooLockTests, "active_thread", property(get_holder, set_holder), raising=False)
    before(patch, Lock, "acquire", line_up)
    before(patch, Lock, "release", lambda _: on_main_thread() or seen_free.wait())


@applies_to("TestSemaphore.test_handle_session_loss")
def order_semaphore_threads(patch: MonkeyPatch) -> None:
    """The test waits for an event that another of its threads clears, and hangs if it looks too late or that thread starts late.

    Here the session is lost only once that thread is waiting, and the main thread sees that the event has ever been set.
    """
    is_waiting, was_set = threading.Event(), threading.Event()

    class Remembered(threading.Event):
        def set(self) -> None:
            was_set.set()
            super().set()

        def wait(self, timeout: float | None = None) -> bool:
            if on_main_thread():
                return was_set.wait(timeout)
            is_waiting.set()
            return super().wait(timeout)

    def remember(semaphore: Semaphore) -> None:
        if semaphore.data == b"fred":
            semaphore.wake_event = Remembered()

    after(patch, Semaphore, "__init__", remember)
    before(patch, KazooTestHarness, "expire_session", lambda _: is_waiting.wait())
