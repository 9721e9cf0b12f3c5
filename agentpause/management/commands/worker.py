import argparse
import logging
import select
import signal
import sys
import threading
from typing import Any

from django.db import Error, connections
from django_q.brokers import get_broker
from django_q.cluster import Cluster

from agentpause.management.base import OperatorCommand
from approvals import tasks

logger = logging.getLogger(__name__)
_TICK_SECONDS = 0.25


class Command(OperatorCommand):
    help = "Runs the django-q2 clusters that enforce deadlines and send notifications. `serve` starts them by itself."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--supervised", action="store_true", help=argparse.SUPPRESS)

    def handle(self, *args: Any, supervised: bool, **options: Any) -> None:
        clusters = [Cluster(get_broker(queue)) for queue in tasks.QUEUES]
        stopping = threading.Event()
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: stopping.set())
        connections.close_all()  # the clusters fork, and their processes must not share one
        for cluster in clusters:
            cluster.start()
        supervisor = [sys.stdin] if supervised else []
        try:
            while not stopping.is_set() and all(cluster.sentinel.is_alive() for cluster in clusters):
                if select.select(supervisor, [], [], _tick())[0]:
                    break
        finally:
            for cluster in clusters:
                cluster.stop_event.set()
            for cluster in clusters:
                cluster.stop()


def _tick() -> float:
    """Returns the seconds until the next."""
    try:
        tasks.enqueue_due()
    except Error as error:
        logger.warning("The worker lost the database, and will reconnect: %s", error)
        connections.close_all()
        return 1
    return _TICK_SECONDS
