"""What `agentpause worker` runs: django-q2's clusters, the loop that feeds them, verification and stamping."""

import logging
import multiprocessing
import os
import select
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from typing import Any

from django.db import Error, connections
from django.dispatch import receiver
from django.utils import timezone
from django_q.brokers.orm import ORM
from django_q.cluster import Cluster
from django_q.signals import post_execute_in_worker

from agentpause import processes
from approvals import tasks
from approvals.commands import verification
from audit import stamping
from audit.statements import on_postgresql

logger = logging.getLogger(__name__)
_NICENESS = 5


class Verifying:
    def __init__(self) -> None:
        self._child: BaseProcess | None = None
        self._started = timezone.now()

    def tick(self) -> None:
        if self._child is None:
            self._start_if_due()
        elif self._child.is_alive():
            verification.renew()
        else:
            if status := self._child.exitcode:
                verification.record(self._started, problem=f"It did not finish: its process ended with {status}.")
            self._child = None

    def stop(self) -> None:
        if self._child and self._child.is_alive():
            self._child.kill()
            self._child.join()
            with suppress(Error):
                verification.give_back()

    def _start_if_due(self) -> None:
        if verification.take_if_due():
            self._started, self._child = timezone.now(), _forked(_verify)


class Stamping:
    """In a process of its own, since an authority that answers a byte at a time can outlast any socket's timeout."""

    def __init__(self) -> None:
        self._child: BaseProcess | None = None
        self._give_up_at = 0.0

    def tick(self) -> None:
        if self._child is None:
            if stamping.take_if_due():
                self._child, self._give_up_at = _forked(_stamp), time.monotonic() + stamping.PATIENCE_SECONDS + 5
        elif not self._child.is_alive() or time.monotonic() > self._give_up_at:
            self.stop()

    def stop(self) -> None:
        if self._child:
            self._child.kill()
            self._child.join()
            if self._child.exitcode:
                with suppress(Error):
                    stamping.record("The request did not finish.")
            self._child = None


def _forked(work: Callable[[], None]) -> BaseProcess:
    connections.close_all()  # a forked process must not share one
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    return child


def _stamp() -> None:
    try:
        stamping.run()
    finally:
        connections.close_all()


def _verify() -> None:
    os.nice(_NICENESS)
    try:
        verification.run()
    except Error as error:
        logger.warning("The verification lost the database, and will be tried again: %s", error)
    finally:
        connections.close_all()


_TICK_SECONDS = 0.25
_RECONNECT_SECONDS = 1
_AFTER_FAILURE_SECONDS = 5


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
        _give_back_connection()


@receiver(post_execute_in_worker)
def _give_back_connection(**_: Any) -> None:
    """Most of the worker's processes are idle most of the time, and a pooler may have only 20 for the whole portal."""
    if on_postgresql():
        connections.close_all()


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


def run() -> None:
    """Until a signal, or the end of a cluster or of the supervisor."""
    clusters = [Cluster(_Broker(queue)) for queue in tasks.QUEUES]
    stopping = processes.stop_signal()  # after the clusters have set handlers of their own
    connections.close_all()  # the clusters fork, and their processes must not share one
    for cluster in clusters:
        cluster.start()
    verifying, stamps = Verifying(), Stamping()
    chores = [
        _Chore(tasks.enqueue_due, 0),
        _Chore(tasks.enqueue_sealing, 1),
        _Chore(verifying.tick, 1),
        _Chore(stamps.tick, 5),
        _Chore(tasks.enqueue_erasure, 60),
    ]
    try:
        while not stopping.is_set() and all(cluster.sentinel.is_alive() for cluster in clusters):
            supervisor_gone = select.select([sys.stdin], [], [], _tick(chores))[0]
            if supervisor_gone:
                break
    finally:
        verifying.stop()
        stamps.stop()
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
