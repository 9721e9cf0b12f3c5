"""Each system's database, and a look at it through a connection that is not the system's own."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psycopg

from benchmarks.findings import require

_DURABLE_SQLITE = {"PRAGMA journal_mode": "wal", "PRAGMA synchronous": 2}  # 2 is FULL
_DURABLE_POSTGRESQL = {"SHOW fsync": "on", "SHOW synchronous_commit": "on", "SHOW full_page_writes": "on"}


@dataclass(frozen=True)
class Database:
    file: Path
    url: str = ""  # PostgreSQL's, which takes the file's place

    @classmethod
    def create(cls, name: str, file: Path, server_url: str) -> "Database":
        if not server_url:
            return cls(file)
        with psycopg.connect(server_url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return cls(file, urlsplit(server_url)._replace(path=f"/{name}").geturl())

    def value(self, sql: str) -> Any:
        connection: Any = psycopg.connect(self.url) if self.url else sqlite3.connect(self.file, timeout=60)
        with closing(connection):
            return connection.execute(sql).fetchone()[0]

    def require_durable(self, system: str, ask: Callable[[str], Any]) -> None:
        """`ask` must use the system's own connection, because each connection can choose not to wait for the disk."""
        for question, durable in (_DURABLE_POSTGRESQL if self.url else _DURABLE_SQLITE).items():
            found = ask(question)
            require(found == durable, f"{system}'s commits are not durable: {question} gives {found}.")
