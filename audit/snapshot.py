from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from django.db import connection, transaction

from audit.statements import on_postgresql


@contextmanager
def snapshot() -> Iterator[None]:
    """Reads that all see the same moment, and hold up no writer."""
    if connection.in_atomic_block:
        yield
        return
    with ExitStack() as stack:
        if on_postgresql():
            stack.enter_context(transaction.atomic())
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        else:
            sqlite: Any = connection
            sqlite.ensure_connection()  # which sets the mode
            usual, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
            try:
                stack.enter_context(transaction.atomic())
            finally:
                sqlite.transaction_mode = usual
        yield
