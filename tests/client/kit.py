"""One test body for both the sync and the async client.

Tools are written as plain functions and tasks as coroutines that `await got(call)`. The kit registers each as a real
sync or async function.
"""

import asyncio
import functools
import inspect
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager

import pytest

from agentpause_client import Agent
from agentpause_client.drivers import run_blocking
from tests.support.api import Run
from tests.support.portal import eventually


async def got(value):
    return await value if inspect.isawaitable(value) else value


class Kit:
    def __init__(self, is_async, url, caller, ledger, **options):
        self.is_async = is_async
        self.caller = caller
        self.ledger = ledger
        self.url = url
        self.agent = Agent(url, caller.token, **options)
        self._runs = {}

    def tool(self, function=None, **options):
        if function is None:
            return functools.partial(self.tool, **options)
        return self.agent.tool(**options)(self._native(function))

    def effect(self, name, **options):
        """A tool that only writes its name and arguments in the ledger."""

        def effect(**args):
            self.ledger.append((name, *args.values()))
            return args

        return self.tool(effect, name=name, **options)

    def refund(self, **options):
        @self.tool(**{"key": "{order}:refund", **options})
        def refund(order, amount):
            self.ledger.append(("refund", amount))
            return {"paid": amount}

        return refund

    def task(self, function=None, **options):
        if function is None:
            return functools.partial(self.task, **options)
        return self.agent.task(**options)(self._native(function))

    def do(self, function, *args, **kwargs):
        """Run a coroutine function of the test's own, as this kind of client would."""
        work = function(*args, **kwargs)
        return asyncio.run(work) if self.is_async else run_blocking(work)

    def start(self, task, *args, key="run", **kwargs):
        return self.do(lambda: got(task.start(*args, key=key, **kwargs)))

    def resume(self, held, **options):
        return self.do(lambda: got((self.agent.aresume if self.is_async else self.agent.resume)(held, **options)))

    def signal(self, *args, **options):
        return self.do(lambda: got((self.agent.asignal if self.is_async else self.agent.signal)(*args, **options)))

    def stopped(self, kind, task, *args, **kwargs):
        """What starting the task raises, which must be of this kind."""
        with pytest.raises(kind) as caught:
            self.start(task, *args, **kwargs)
        return caught.value

    @asynccontextmanager
    async def block(self, key="run", **options):
        if self.is_async:
            async with self.agent.run(key, **options) as run:
                yield run
        else:
            with self.agent.run(key, **options) as run:
                yield run

    async def gather(self, run, *branches):
        if self.is_async:
            return await run.gather(*(got(branch()) for branch in branches))
        return run.gather(*(lambda branch=branch: run_blocking(got(branch())) for branch in branches))

    @contextmanager
    def working(self):
        stop = threading.Event()
        work = self.agent.awork if self.is_async else self.agent.work
        with ThreadPoolExecutor(1) as pool:
            worker = pool.submit(self.do, lambda: got(work(concurrency=2, stop=stop)))
            try:
                yield stop
            finally:
                stop.set()
            worker.result()

    def run(self, key="run"):
        """The run as the portal has it."""
        if key not in self._runs:
            found = eventually(lambda: [run for run in self.caller.get("/runs")["results"] if run["key"] == key])
            self._runs[key] = Run(self.caller, found[0]["id"])
        return self._runs[key]

    def _native(self, function):
        @functools.wraps(function)
        async def awaiting(*args, **kwargs):
            return await got(function(*args, **kwargs))

        @functools.wraps(function)
        def blocking(*args, **kwargs):
            return run_blocking(got(function(*args, **kwargs)))

        # Or the client would see the `async def` under it.
        blocking.__signature__ = inspect.signature(blocking)
        del blocking.__wrapped__
        return awaiting if self.is_async else blocking


def single(kit, tool, **args):
    """A task that makes this one call."""

    @kit.task
    async def single(run):
        return await got(tool(**args))

    return single


def pending(person, count=1):
    """The approvals that wait for this person, once there are that many."""
    return eventually(lambda: len(found := person.get("/approvals", status="pending")["results"]) == count and found)


def in_background(function, *args, **kwargs):
    """A future. Its thread is a daemon, so that a failed test cannot hang the suite on a wait."""
    future = Future()

    def call():
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return future
