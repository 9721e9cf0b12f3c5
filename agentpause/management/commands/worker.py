import argparse
import select
import sys
from typing import Any

from django.db import connections
from django_q.cluster import Cluster

from agentpause.management.base import OperatorCommand
from approvals import tasks


class Command(OperatorCommand):
    help = "Runs the django-q2 cluster, which enforces deadlines. `serve` starts one by itself."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--supervised", action="store_true", help=argparse.SUPPRESS)

    def handle(self, *args: Any, supervised: bool, **options: Any) -> None:
        tasks.schedule()
        connections.close_all()  # the cluster forks, and its processes must not share one
        cluster = Cluster()
        cluster.start()
        watched = [sys.stdin] if supervised else []
        while cluster.sentinel.is_alive():
            supervisor_gone = select.select(watched, [], [], 0.5)[0]
            if supervisor_gone:
                cluster.stop()
