"""Scheduled verification. It may take hours, so it is no task: it gets a process, for as long as it runs."""

import logging
import multiprocessing
import os
from contextlib import suppress
from multiprocessing.process import BaseProcess

from django.db import Error, connections
from django.utils import timezone

from approvals.actions.auditing import verification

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
            connections.close_all()  # a forked process must not share one
            self._started = timezone.now()
            self._child = multiprocessing.get_context("fork").Process(target=_verify, daemon=True)
            self._child.start()


def _verify() -> None:
    os.nice(_NICENESS)
    try:
        verification.run()
    except Error as error:
        logger.warning("The verification lost the database, and will be tried again: %s", error)
    finally:
        connections.close_all()
