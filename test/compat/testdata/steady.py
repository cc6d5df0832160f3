"""Writes until anything goes wrong. See failover_test.go."""

import itertools
import os
import select
import sys
import threading

from kazoo.client import KazooClient


def main(host: str) -> None:
    zk = KazooClient(host, timeout=30)
    zk.add_listener(lambda state: print("state", state))
    zk.start(60)
    path = zk.create("/kazoo", ephemeral=True, sequence=True)
    changes = threading.Semaphore(0)
    report_at = -1
    for version in itertools.count():
        zk.get(path, watch=lambda _: changes.release())
        zk.set(path, b"", version)
        assert changes.acquire(timeout=30), f"no event for version {version}"
        if select.select([sys.stdin], [], [], 0.002)[0] and os.read(0, 1):
            report_at = version + 50
        if version == report_at:
            print("steady")


main(sys.argv[1])
