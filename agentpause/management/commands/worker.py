import argparse
import logging
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db import Error, connections
from django_q.brokers.orm import ORM
from django_q.cluster import Cluster

from agentpause import processes, secret_key
from agentpause.management.base import OperatorCommand
from agentpause.management.signing import require_signing_key
from agentpause.verifying import Verifying
from approvals import tasks

logger = logging.getLogger(__name__)
_TICK_SECONDS = 0.25
_RECONNECT_SECONDS = 1
_AFTER_FAILURE_SECONDS = 5


class Command(OperatorCommand):
    help = "Runs the django-q2 clusters that enforce deadlines, seal the log and send notifications, as `serve` does."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--supervised", action="store_true", help=argparse.SUPPRESS)

    def handle(self, *args: Any, supervised: bool, **options: Any) -> None:
        require_signing_key()
        secret_key.require()
        stopping = threading.Event()
        if supervised:
            _run_clusters(stopping)
            return
        # The clusters run in a child, so that they stop even if this process is killed outright.
        _set_on_signal(stopping)
        with processes.supervised("agentpause", "worker", "--supervised"):
            stopping.wait()


class _Broker(ORM):  # type: ignore[misc]
    """At an error from its broker, django-q2 takes no task for ten seconds, or loses a process."""

    def dequeue(self) -> Any:
        with tasks.unless_outage():
            return super().dequeue()
        time.sleep(_RECONNECT_SECONDS)
        return None

    def acknowledge(self, task_id: int) -> None:
        with tasks.unless_outage():  # the task then runs once more, and finds nothing to do
            super().acknowledge(task_id)


@dataclass
class _Chore:
    do: Callable[[], None]
    every_seconds: float
    due_at: float = 0

    def do_if_due(self) -> None:
        if (now := time.monotonic()) < self.due_at:
            return
        self.due_at = now + self.every_seconds
        try:
            self.do()
        except Error:
            raise
        except Exception:  # a damaged row that one chore reads must not stop the others
            logger.exception("The worker could not look for what is due")
            self.due_at += _AFTER_FAILURE_SECONDS


def _set_on_signal(stopping: threading.Event) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: stopping.set())


def _run_clusters(stopping: threading.Event) -> None:
    clusters = [Cluster(_Broker(queue)) for queue in tasks.QUEUES]
    _set_on_signal(stopping)  # after the clusters have set handlers of their own
    connections.close_all()  # the clusters fork, and their processes must not share one
    for cluster in clusters:
        cluster.start()
    verifying = Verifying()
    chores = [
        _Chore(tasks.enqueue_due, 0),
        _Chore(tasks.enqueue_sealing, 1),
        _Chore(verifying.tick, 1),
        _Chore(tasks.enqueue_erasure, 60),
    ]
    try:
        while not stopping.is_set() and all(cluster.sentinel.is_alive() for cluster in clusters):
            supervisor_gone = select.select([sys.stdin], [], [], _tick(chores))[0]
            if supervisor_gone:
                break
    finally:
        verifying.stop()
        for cluster in clusters:
            cluster.stop_event.set()
        for cluster in clusters:
            cluster.stop()


def _tick(chores: list[_Chore]) -> float:
    """Returns the seconds until the next."""
    try:
        for chore in chores:
            chore.do_if_due()
    except Error as error:
        logger.warning("The worker lost the database, and will reconnect: %s", error)
        connections.close_all()
        return _RECONNECT_SECONDS
    return _TICK_SECONDS
