"""An object in a process of its own, so that no two systems share an interpreter's lock or its heap."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar


class Closable(Protocol):
    def close(self) -> None: ...


G = TypeVar("G", bound=Closable)
P = ParamSpec("P")
T = TypeVar("T")
_guests: list[Any] = []


class Host(Generic[G]):
    def __init__(self, make: Callable[[], G]) -> None:
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self.pid = self._process.submit(_admit, make).result()

    def call(self, function: Callable[Concatenate[G, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        result: T = self._process.submit(_call, function, args, kwargs).result()
        return result

    def close(self) -> None:
        with self._process:
            self.call(_close)


def _admit(make: Callable[[], Any]) -> int:
    _guests.append(make())
    return os.getpid()


def _call(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    return function(_guests[0], *args, **kwargs)


def _close(guest: Closable) -> None:
    guest.close()
