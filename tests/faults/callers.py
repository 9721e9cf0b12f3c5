"""Calling the API from the harness's own threads, through whatever is broken at the time."""

import threading
import time
from functools import partial

import httpx2

from tests.support.api import Caller

_LONGEST_EXTRA_REST_SECONDS = 1


class Stopped(Exception):
    pass


class Routines:
    """Runs functions over and over, each in a thread, for the length of a `with` block."""

    def __init__(self, url):
        self._http = httpx2.Client(base_url=url, timeout=30, trust_env=False)
        self._stopping = threading.Event()
        self._threads = []
        self._failures = []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()
        self._http.close()

    def caller(self, name, token):
        return Caller(self._send, name, token)

    def repeat(self, routine, seconds):
        self.start(partial(self._repeat, routine, seconds))

    def start(self, routine):
        """Runs it once."""
        thread = threading.Thread(target=self._guard, args=[routine], daemon=True)
        thread.start()
        self._threads.append(thread)

    def check(self):
        if self._failures:
            raise self._failures[0]

    def stop(self):
        self._stopping.set()
        for thread in self._threads:
            thread.join(5)

    def _repeat(self, routine, seconds):
        took = 0
        # Resting longer after a slow round leaves a slow machine something for the agents.
        while not self._stopping.wait(seconds + min(took, _LONGEST_EXTRA_REST_SECONDS)):
            started = time.monotonic()
            routine()
            took = time.monotonic() - started

    def _guard(self, routine):
        try:
            routine()
        except Stopped:
            pass
        except Exception as failure:
            self._failures.append(failure)

    def _send(self, method, path, *, params, **options):
        """Every write is safe to send again, so it is sent until it is answered."""
        while True:
            try:
                response = self._http.request(method, path, params=params or None, **options)
                if response.status_code < 500 and response.status_code != 429:
                    return response
            except httpx2.TransportError:
                pass
            if self._stopping.wait(0.2):
                raise Stopped
