"""What differs between sync and async, apart from the HTTP connections.

The core is written once, as coroutines that wait only through a driver. The blocking driver never suspends, so
`run_blocking` takes such a coroutine to its end with no event loop.
"""

import asyncio
import inspect
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from typing import Any, Protocol, TypeVar, cast

T = TypeVar("T")
Flow = Callable[["Driver"], Coroutine[Any, Any, T]]


class Finished(Protocol):
    def result(self) -> Any: ...
    def exception(self) -> BaseException | None: ...


class Driver(Protocol):
    async def sleep(self, seconds: float) -> None: ...

    async def call(self, function: Callable[[], Any]) -> Any:
        """Call the user's code, whether it is sync or async."""

    async def together(self, flows: Sequence[Flow[Any]], limit: int) -> Sequence[Finished]:
        """Take every flow to its end, `limit` at a time, whatever the others raise."""

    async def shielded(self, work: Coroutine[Any, Any, T], when: Callable[[], bool]) -> T:
        """If `when()` holds at a cancellation, let the work finish before the cancellation goes on."""


class _Blocking:
    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def call(self, function: Callable[[], Any]) -> Any:
        result = function()
        if not inspect.isawaitable(result):
            return result
        if _current_task() is None:
            return asyncio.run(_awaited(result))
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(copy_context().run, asyncio.run, _awaited(result)).result()

    async def together(self, flows: Sequence[Flow[Any]], limit: int) -> Sequence[Finished]:
        def run(flow: Flow[Any]) -> Any:
            return run_blocking(flow(self))

        pool = ThreadPoolExecutor(limit, thread_name_prefix="agentpause")
        try:
            branches = [pool.submit(copy_context().run, run, flow) for flow in flows]
            wait(branches)
            return branches
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # after Ctrl-C, no branch begins

    async def shielded(self, work: Coroutine[Any, Any, T], when: Callable[[], bool]) -> T:
        return await work


class _Asyncio:
    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def call(self, function: Callable[[], Any]) -> Any:
        result = function() if inspect.iscoroutinefunction(function) else await asyncio.to_thread(function)
        return await result if inspect.isawaitable(result) else result

    async def together(self, flows: Sequence[Flow[Any]], limit: int) -> Sequence[Finished]:
        slots = asyncio.Semaphore(limit)

        async def run(flow: Flow[Any]) -> Any:
            async with slots:
                return await flow(self)

        tasks = [asyncio.create_task(run(flow)) for flow in flows]
        await asyncio.gather(*tasks, return_exceptions=True)
        return tasks

    async def shielded(self, work: Coroutine[Any, Any, T], when: Callable[[], bool]) -> T:
        task = asyncio.create_task(work)
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            if not when():
                task.cancel()
            while not task.done():
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([task])
            if not task.cancelled():
                task.exception()  # or asyncio logs that nobody retrieved it
            raise
        return task.result()


BLOCKING: Driver = _Blocking()
ASYNCIO: Driver = _Asyncio()


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    try:
        work.send(None)
    except StopIteration as finished:
        return cast(T, finished.value)
    work.close()
    raise RuntimeError("The client's core waited on something other than its driver.")


async def switch(driver: Driver, to_async: bool, flow: Flow[T]) -> T:
    """Go on under the driver that suits the user's function."""
    wanted = ASYNCIO if to_async else BLOCKING
    if wanted is driver:
        return await flow(driver)
    return cast(T, await driver.call(lambda: flow(wanted) if to_async else run_blocking(flow(wanted))))


def strand() -> object:
    """Equal for two calls only if neither can overtake the other."""
    return threading.get_ident(), _current_task()


def in_event_loop() -> bool:
    return _current_task() is not None


def _current_task() -> object:
    try:
        return asyncio.current_task()
    except RuntimeError:
        return None


async def _awaited(awaitable: Awaitable[T]) -> T:
    return await awaitable
