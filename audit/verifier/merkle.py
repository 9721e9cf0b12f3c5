"""RFC 6962 hashing, and the checks of proofs in RFC 9162, section 2.1."""

from collections.abc import Sequence
from hashlib import sha256

EMPTY_ROOT = sha256().digest()


def leaf_hash(entry: bytes) -> bytes:
    return sha256(b"\x00" + entry).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


class Tree:
    """A growing tree, of which only the right edge is kept."""

    def __init__(self) -> None:
        self.size = 0
        self._edge: list[bytes] = []

    def add(self, leaf: bytes) -> list[bytes]:
        """Returns the leaf and each subtree that it completes, the smallest first."""
        completed = [leaf]
        self.size += 1
        while self.size % (1 << len(completed)) == 0:
            completed.append(node_hash(self._edge.pop(), completed[-1]))
        self._edge.append(completed[-1])
        return completed

    @property
    def root(self) -> bytes:
        root = self._edge[-1] if self._edge else EMPTY_ROOT
        for left in reversed(self._edge[:-1]):
            root = node_hash(left, root)
        return root


def includes(root: bytes, size: int, leaf: bytes, index: int, proof: Sequence[bytes]) -> bool:
    if not 0 <= index < size or len(leaf) != len(EMPTY_ROOT):
        return False
    sides = _sides(index, size - 1)
    if len(sides) != len(proof):
        return False
    for sibling, on_the_left in zip(proof, sides, strict=True):
        leaf = node_hash(sibling, leaf) if on_the_left else node_hash(leaf, sibling)
    return leaf == root


def extends(root: bytes, size: int, old_root: bytes, old_size: int, proof: Sequence[bytes]) -> bool:
    """No proof is defined from the empty tree, so none is accepted."""
    if not 0 < old_size <= size:
        return False
    if old_size == size:
        return not proof and old_root == root
    # The path starts at the largest complete subtree with which the old tree ends.
    level = (old_size & -old_size).bit_length() - 1
    path = [old_root, *proof] if old_size == 1 << level else proof
    sides = _sides((old_size - 1) >> level, (size - 1) >> level)
    if len(path) != len(sides) + 1:
        return False
    old = new = path[0]
    for sibling, on_the_left in zip(path[1:], sides, strict=True):
        if on_the_left:
            old, new = node_hash(sibling, old), node_hash(sibling, new)
        else:
            new = node_hash(new, sibling)
    return old == old_root and new == root


def _sides(index: int, last: int) -> list[bool]:
    """For each sibling on the way from a node to the root, whether it is on the left."""
    sides = []
    while last:
        if index % 2 or index < last:
            sides.append(index % 2 == 1)
        index, last = index // 2, last // 2
    return sides
