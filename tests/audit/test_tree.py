"""The writer's tree and the verifier's checks, against published vectors and the RFC's own definitions."""

import base64
import json
import random

import pytest

from audit import tree
from audit.verifier import merkle
from tests.audit.kit import naive_consistency, naive_path, naive_root
from tests.support.portal import ROOT

VECTORS = ROOT.parent / "shared" / "vectors"
# The entries from which the vectors' trees are made.
ENTRIES = [
    bytes.fromhex(text)
    for text in ("", "00", "10", "2021", "3031", "40414243", "5051525354555657", "606162636465666768696a6b6c6d6e6f")
]


def vectors(kind):
    path = VECTORS / f"merkle-{kind}.jsonl"
    if not path.exists():
        pytest.skip(f"The public vectors are not in {VECTORS}.")
    cases = [json.loads(line) for line in path.read_text().splitlines()]
    assert len(cases) == 98
    for case in cases:
        case["proof"] = [base64.b64decode(text) for text in case["proof"] or []]
        case |= {name: base64.b64decode(case[name] or "") for name in case if name.startswith(("root", "leafHash"))}
    return cases


@pytest.mark.one_database
def test_the_inclusion_vectors():
    for c in vectors("inclusion"):
        holds = merkle.includes(c["root"], c["treeSize"], c["leafHash"], c["leafIdx"], c["proof"])
        assert holds != c["wantErr"], c["file"]


@pytest.mark.one_database
def test_the_consistency_vectors():
    for c in vectors("consistency"):
        assert merkle.extends(c["root2"], c["size2"], c["root1"], c["size1"], c["proof"]) != c["wantErr"], c["file"]


def test_the_stored_tree_gives_the_vectors_proofs(db):
    tree.Edge(0).grow(map(merkle.leaf_hash, ENTRIES))
    for c in (c for c in vectors("inclusion") if c["file"].endswith("/happy-path.json")):
        assert tree.inclusion_proofs([c["leafIdx"]], c["treeSize"]) == [c["proof"]]
        assert tree.Edge(c["treeSize"]).root == c["root"]
    for c in (c for c in vectors("consistency") if c["file"].endswith("/happy-path.json")):
        assert tree.consistency_proof(c["size1"], c["size2"]) == c["proof"]


@pytest.mark.parametrize("seed", range(4))
def test_roots_and_proofs_are_the_rfcs_however_the_tree_grew(db, seed):
    chance, entries, checked = random.Random(seed), [], merkle.Tree()
    assert tree.Edge(0).root == checked.root == naive_root([])
    while len(entries) < 140:
        new = [chance.randbytes(8) for _ in range(chance.choice([1, 1, 2, 3, 8, 21]))]
        tree.Edge(len(entries)).grow(map(merkle.leaf_hash, new))
        entries += new
        for entry in new:
            checked.add(merkle.leaf_hash(entry))
        assert tree.Edge(len(entries)).root == checked.root == naive_root(entries)

    for _ in range(60):
        size = chance.randint(1, len(entries))
        index, root = chance.randrange(size), naive_root(entries[:size])
        leaf, old_root = merkle.leaf_hash(entries[index]), naive_root(entries[: index + 1])
        [path], proof = tree.inclusion_proofs([index], size), tree.consistency_proof(index + 1, size)
        assert (path, proof) == (naive_path(index, entries[:size]), naive_consistency(index + 1, entries[:size]))
        assert merkle.includes(root, size, leaf, index, path)
        assert merkle.extends(root, size, old_root, index + 1, proof)

        assert not merkle.includes(root, size, leaf, index + 1, path)
        assert not merkle.includes(root, size, chance.randbytes(32), index, path)
        assert not merkle.extends(root, size, chance.randbytes(32), index + 1, proof)
        assert not merkle.extends(chance.randbytes(32), size, old_root, index + 1, proof)
        assert not any(merkle.includes(root, size, leaf, index, bad) for bad in damaged(path, chance))
        assert not any(merkle.extends(root, size, old_root, index + 1, bad) for bad in damaged(proof, chance))


def damaged(proof, chance):
    yield [*proof, chance.randbytes(32)]
    for place in range(len(proof)):
        yield proof[:place] + proof[place + 1 :]
        yield [*proof[:place], chance.randbytes(32), *proof[place + 1 :]]


def test_a_proof_reads_few_nodes(db, monkeypatch, django_assert_num_queries):
    tree.Edge(0).grow(merkle.leaf_hash(bytes(number)) for number in range(4095))
    load, read = tree._load, []
    monkeypatch.setattr(tree, "_load", lambda ids: read.append(len(ids)) or load(ids))
    with django_assert_num_queries(2):
        tree.inclusion_proofs([1234], 4095)
        tree.consistency_proof(1234, 4095)
    assert max(read) <= 2 * 12
