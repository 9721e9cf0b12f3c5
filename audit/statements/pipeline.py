"""Several prepared statements in one round trip to PostgreSQL, through libpq's pipeline mode.

psycopg's own `pipeline()` saves the same trips, but costs more CPU than sending each statement alone.
"""

import select
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ConnStatus, DiagnosticField, ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

# A plan made while a table was tiny reads all of it, and PostgreSQL would keep that plan until its next ANALYZE.
_STATEMENTS_PER_PLAN = 1000
_MOST_PREPARED = 300

# The text, its parameters, and the list that gets its rows.
Statement = tuple[str, Sequence[Any], list[Any]]


class Pipeline:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection, self._libpq = connection, connection.pgconn
        self._values = Transformer(connection)
        self._names: dict[str, bytes] = {}
        self._outputs: list[list[Any] | None] = []  # for each command that is under way
        self._prepared = self._since_planning = 0

    def exchange(self, statements: Sequence[Statement]) -> None:
        """Raises the first error. The statements after it have not run."""
        written = [self._values.dump_sequence(values, [PyFormat.TEXT] * len(values)) for _, values, _ in statements]
        try:
            self._libpq.enter_pipeline_mode()
            self._send_preamble(len(statements))
            for (sql, _, rows), parameters in zip(statements, written, strict=True):
                self._libpq.send_query_prepared(self._names.get(sql) or self._prepare(sql, len(parameters)), parameters)
                self._outputs.append(rows)
            self._libpq.pipeline_sync()
            results = self._results()
            self._libpq.exit_pipeline_mode()
        except BaseException:
            self._connection.close()  # nothing else can use it in the middle of a pipeline
            raise
        self._deliver(results)

    def _send_preamble(self, statements: int) -> None:
        if not self._connection.autocommit and self._libpq.transaction_status == TransactionStatus.IDLE:
            self._send_command(b"BEGIN")
        self._since_planning += statements
        if self._since_planning > _STATEMENTS_PER_PLAN:
            self._since_planning = 0
            self._send_command(b"DISCARD PLANS")

    def _prepare(self, sql: str, parameters: int) -> bytes:
        self._prepared += 1
        if self._prepared % _MOST_PREPARED == 0:
            self._names.clear()
            self._send_command(b"DEALLOCATE ALL")
        name = self._names[sql] = b"agentpause_%d" % self._prepared
        self._libpq.send_prepare(name, (sql % tuple(f"${place + 1}" for place in range(parameters))).encode())
        self._outputs.append(None)
        return name

    def _send_command(self, sql: bytes) -> None:
        self._libpq.send_query_params(sql, None)
        self._outputs.append(None)

    def _results(self) -> list[PGresult]:
        libpq = self._libpq
        results: list[PGresult] = []
        while libpq.flush():
            self._receive(select.POLLIN | select.POLLOUT)  # or both sides could wait for the other to read
        while True:
            while libpq.is_busy():
                self._receive(select.POLLIN)
            result = libpq.get_result()
            if result and result.status == ExecStatus.PIPELINE_SYNC:
                return results
            if result:
                results.append(result)
            if libpq.status == ConnStatus.BAD:
                raise psycopg.OperationalError(f"The connection was lost: {libpq.get_error_message()}")

    def _receive(self, events: int) -> None:
        poll = select.poll()
        poll.register(self._libpq.socket, events)
        poll.poll()
        self._libpq.consume_input()

    def _deliver(self, results: list[PGresult]) -> None:
        outputs, self._outputs = self._outputs, []
        for result in results:
            if result.status == ExecStatus.FATAL_ERROR:
                self._names.clear()  # some may not have been prepared
                raise _error(result)
        for result, rows in zip(results, outputs, strict=True):
            if rows is not None and result.ntuples:
                self._values.set_pgresult(result)
                rows += self._values.load_rows(0, result.ntuples, tuple)
        self._values.set_pgresult(None)


def _error(result: PGresult) -> psycopg.Error:
    state = (result.error_field(DiagnosticField.SQLSTATE) or b"").decode()
    try:
        return psycopg.errors.lookup(state)(result.get_error_message())
    except KeyError:
        return psycopg.OperationalError(result.get_error_message())
