"""SQL as statements. One that changes rows inside another, as a WITH can, is a part of its own."""

import logging
import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from msgspec.structs import replace
from sqlglot import Dialect, Dialects, TokenType, exp
from sqlglot.errors import SqlglotError

from approvals.domain.reading.parts import Part, Sql, Unknowable

LONGEST, _MOST_NODES = 20_000, 10_000
DIALECTS = sorted(dialect.value for dialect in Dialects if dialect.value)
_KINDS: dict[type[exp.Expr], str] = {
    exp.Insert: "insert",
    exp.Update: "update",
    exp.Delete: "delete",
    exp.Merge: "merge",
    exp.Create: "create",
    exp.Alter: "alter",
    exp.Drop: "drop",
    exp.TruncateTable: "truncate",
    exp.Grant: "grant",
    exp.Revoke: "revoke",
    exp.Copy: "copy",
    exp.Set: "set",
    exp.Transaction: "transaction",
    exp.Commit: "transaction",
    exp.Rollback: "transaction",
    exp.Describe: "describe",
    exp.Show: "describe",
    exp.Query: "select",
}
KINDS = sorted({*_KINDS.values()})
_JOINS = {TokenType[name] for name in ("LEFT", "RIGHT", "INNER", "FULL", "CROSS", "JOIN")}
_CLAUSES = _JOINS | {
    TokenType[name]
    for name in [
        "SELECT",
        "FROM",
        "WHERE",
        "GROUP_BY",
        "HAVING",
        "ORDER_BY",
        "LIMIT",
        "SET",
        "VALUES",
        "RETURNING",
        "UNION",
        "EXCEPT",
        "INTERSECT",
    ]
}
_CONNECTORS = {TokenType.AND, TokenType.OR}
_LEAD_IN = _JOINS | {TokenType.DELETE, TokenType.OUTER, TokenType.CREATE}
_BEGIN_A_STATEMENT = re.compile(
    "(?i)alter|backup|begin|checkpoint|commit|create|dbcc|declare|delete|deny|drop|exec|execute|grant|insert|kill|merge"
    "|reconfigure|restore|revert|revoke|rollback|save|set|setuser|shutdown|truncate|update|updatetext|use|waitfor|writetext"
)
_CHANGES = (exp.Insert, exp.Update, exp.Delete, exp.Merge)
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)  # it quotes what it cannot parse, credentials and all


def parts(text: str, dialect_name: str) -> Iterator[Part]:
    if len(text) > LONGEST:
        raise Unknowable(f"it is over {LONGEST:,} characters of SQL")
    if any(mark in text for mark in ("/*!", "/*M!", "{#", "\x00")):
        raise Unknowable("it has what the portal would take for a comment and a database would not, or a NUL character")
    dialect = Dialect.get_or_raise(dialect_name)
    try:
        tokens = dialect.tokenize(text)
    except SqlglotError:
        raise Unknowable(f"it is not SQL that {dialect_name} would take") from None
    unread = 0
    for is_separator, group in groupby(tokens, lambda token: token.token_type is TokenType.SEMICOLON):
        if is_separator:
            continue
        statement = list(group)
        start, end = statement[0].start, statement[-1].end + 1
        try:
            # The parser backtracks, so that a few dozen words could otherwise take it hours.
            [tree] = dialect.parser(max_nodes=min(4 * len(statement) + 50, _MOST_NODES)).parse(statement, text)
            hides_another = tree and dialect_name in ("tsql", "fabric") and _names_a_statement(tree)
            found: list[Sql | None] = [*_statements(tree)] if tree and not hides_another else [None]
        except (SqlglotError, RecursionError, ValueError):
            found, unread = [None], unread + len(statement)
        if 4 * unread > _MOST_NODES:
            raise Unknowable("too much of it is SQL that the portal cannot read")
        for facts in found:
            unknowable = None if facts else "it is a statement that the portal cannot read"
            yield Part(facts=facts, text=text[start:end], start=start, end=end, unknowable=unknowable)


def clause_starts(text: str, dialect_name: str) -> list[tuple[int, bool]]:
    """Where a line may begin, for a reader, and whether it goes on with the clause before."""
    try:
        tokens = Dialect.get_or_raise(dialect_name).tokenize(text[:LONGEST])
    except SqlglotError:
        return []
    return [
        (token.start, token.token_type in _CONNECTORS)
        for before, token in pairwise(tokens)
        if before.token_type is TokenType.SEMICOLON
        or (token.token_type in _CLAUSES | _CONNECTORS and before.token_type not in _LEAD_IN)
    ]


def _names_a_statement(tree: exp.Expr) -> bool:
    """T-SQL needs no semicolon, and the parser takes the next statement's first word for a name."""
    return any(not one.quoted and _BEGIN_A_STATEMENT.fullmatch(one.name) for one in tree.find_all(exp.Identifier))


def _statements(tree: exp.Expr) -> Iterator[Sql | None]:
    inner = [node for node in tree.find_all(*_CHANGES) if node is not tree and not node.find_ancestor(exp.When)]
    for node in (tree, *inner):
        kind = next((kind for shape, kind in _KINDS.items() if isinstance(node, shape)), None)
        if kind is None or node.find(exp.Command):
            yield None
            continue
        where, target = node.args.get("where"), node.this if kind in ("update", "delete") else None
        calls = [*node.find_all(exp.Anonymous), *(t.this for t in node.find_all(exp.Table) if _is_called(t))]
        facts = Sql(
            kind="create" if kind == "select" and node.find(exp.Into) else kind,
            tables=tuple(dict.fromkeys(_tables(node))),
            bounded=where is not None and _narrows(where.this, target),
            functions=tuple(
                dict.fromkeys((c.name if isinstance(c, exp.Anonymous) else c.sql_name()).lower() for c in calls)
            ),
        )
        yield facts
        if kind == "insert" and _overwrites(node):
            yield replace(facts, kind="update", bounded=True)


def _is_called(table: exp.Table) -> bool:
    """As read_csv(…) is, which opens a file."""
    return isinstance(table.this, exp.Func) and not isinstance(table.this, exp.GenerateSeries)


def _overwrites(insert: exp.Expr) -> bool:
    conflict = insert.args.get("conflict")
    replaces = str(insert.args.get("alternative")).upper() == "REPLACE" or insert.args.get("overwrite")
    return bool(replaces or (conflict and conflict.expressions))


def _tables(statement: exp.Expr) -> Iterator[str]:
    for table in statement.find_all(exp.Table):
        if table.name and not _is_defined_by_with(table):
            yield ".".join(part.name for part in table.parts).lower()
    for test in statement.find_all(exp.In):  # SQLite's `x IN secrets`
        if isinstance(named := test.args.get("field"), exp.Column):
            yield ".".join(part.name for part in named.parts).lower()


def _is_defined_by_with(table: exp.Table) -> bool:
    """Only where a WITH's name is sure to be in scope: `WITH users AS (SELECT * FROM users)` reads the real one."""
    if table.db or not isinstance(table.parent, exp.From | exp.Join) or isinstance(table.parent.parent, exp.Delete):
        return False
    node: exp.Expr = table
    while above := node.parent:
        if isinstance(above, exp.With):
            visible = above.expressions[: None if above.recursive else node.index]
        else:
            visible = [] if isinstance(node, exp.With) else getattr(above, "ctes", [])
        if any(cte.args["alias"].this == table.this for cte in visible):
            return True
        node = above
    return False


def _narrows(condition: exp.Expr, target: exp.Expr | None) -> bool:
    """Whether it depends on the row that is changed. `1 = 1`, `id = id` and `id = 7 OR TRUE` do not."""
    condition = condition.unnest()
    if isinstance(condition, exp.Connector):
        return (all if isinstance(condition, exp.Or) else any)(_narrows(one, target) for one in condition.flatten())
    if isinstance(condition, exp.Binary) and condition.left == condition.right:
        return False
    own = condition.find_ancestor(exp.Select)
    return any(
        target is None
        or (column.table.lower() == target.alias_or_name.lower() if column.table else column.parent_select is own)
        for column in condition.find_all(exp.Column)
    )
