"""The stored RFC 6962 tree: growing it, and reading roots and proofs from O(log n) of its nodes."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import reduce

from audit import statements
from audit.keys import CannotSign
from audit.models import Node

Span = tuple[int, int]  # the leaves from the first up to, and without, the second


class Damaged(CannotSign):
    def __init__(self) -> None:
        super().__init__(
            "The stored tree is not the one that was last signed, so nothing more is signed. "
            "`agentpause audit verify` says where it is damaged."
        )


def node_count(size: int) -> int:
    """How many nodes a tree of this size stores, which is also the id of its next leaf."""
    return 2 * size - size.bit_count()


class Edge:
    """The complete subtrees that make up a tree, which is all that it needs to grow."""

    def __init__(self, size: int) -> None:
        self.size = size
        ids = _subtrees((0, size))
        stored = _load(ids)
        self._hashes = [stored[node_id] for node_id in ids]

    @property
    def root(self) -> bytes:
        return _joined(self._hashes)

    def grow(self, leaves: Iterable[bytes]) -> None:
        first, made = node_count(self.size), []
        for node in leaves:
            made.append(node)
            carries = self.size
            while carries & 1:
                made.append(node := _parent(self._hashes.pop(), node))
                carries >>= 1
            self._hashes.append(node)
            self.size += 1
        statements.insert(Node, [{"id": node_id, "hash": node} for node_id, node in enumerate(made, first)])


def inclusion_proofs(indexes: Iterable[int], size: int) -> list[list[bytes]]:
    return _hashed([_descend(index + 1, size, to_leaf=True)[0] for index in indexes])


def consistency_proof(old_size: int, size: int) -> list[bytes]:
    siblings, reached = _descend(old_size, size, to_leaf=False)
    return _hashed([[reached, *siblings] if reached[0] else siblings])[0]


def _descend(boundary: int, size: int, *, to_leaf: bool) -> tuple[list[Span], Span]:
    """Go down from the root to a subtree that ends at the boundary. Returns the siblings, lowest first, and it."""
    if not 0 < boundary <= size:
        raise ValueError(f"A tree of {size} leaves has no such proof.")
    start, end, siblings = 0, size, []
    while end - start > 1 and (to_leaf or end != boundary):
        middle = start + (1 << (end - start - 1).bit_length() - 1)
        if boundary <= middle:
            siblings.append((middle, end))
            end = middle
        else:
            siblings.append((start, middle))
            start = middle
    return siblings[::-1], (start, end)


def _hashed(proofs: list[list[Span]]) -> list[list[bytes]]:
    parts = {span: _subtrees(span) for proof in proofs for span in proof}
    stored = _load({node_id for ids in parts.values() for node_id in ids})
    hashes = {span: _joined([stored[node_id] for node_id in ids]) for span, ids in parts.items()}
    return [[hashes[span] for span in proof] for proof in proofs]


def _subtrees(span: Span) -> list[int]:
    """The ids of the complete subtrees that cover the span, from the left."""
    (start, end), ids = span, []
    while start < end:
        level = (end - start).bit_length() - 1
        start += 1 << level
        ids.append(node_count(start - 1) + level)
    return ids


def _load(ids: Sequence[int] | set[int]) -> dict[int, bytes]:
    found = {node_id: bytes(node.hash) for node_id, node in Node.objects.in_bulk(ids).items()}
    if len(found) < len(ids):
        raise Damaged
    return found


def _joined(hashes: Sequence[bytes]) -> bytes:
    return reduce(lambda right, left: _parent(left, right), reversed(hashes)) if hashes else hashlib.sha256().digest()


def _parent(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()
