"""Statements that are built once and run often.

The ORM takes ten times as long to build a query as the database takes to answer it. So the queries that every
command makes are compiled from their querysets once, and rows are written without model instances.
"""

from audit.statements.queries import Prepared
from audit.statements.sessions import Later, Row, in_one_trip, on_postgresql, query, run
from audit.statements.writes import delete, insert, update

__all__ = ["Later", "Prepared", "Row", "delete", "in_one_trip", "insert", "on_postgresql", "query", "run", "update"]
