"""Reading and forging backups as described in docs/operators/backup.md, with none of the writer's code."""

import base64
import gzip
import hashlib
import json

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

ODD = {"nul": "a\x00b", "astral": "𝄞😀", "big": 2**70 + 1, "z": 1, "a": 1e22}


def lines_of(path):
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def tables_in(path):
    tables = {}
    for line in lines_of(path)[1:-1]:
        if isinstance(line, dict):
            columns, rows = line["columns"], tables.setdefault(line["table"], [])
        else:
            rows.append(dict(zip(columns, line, strict=True)))
    return tables


def sealed(lines, key):
    """A backup of these lines, whose checksum is right and which `key` signs."""
    body = "".join(json.dumps(line) + "\n" for line in lines).encode()
    digest = hashlib.sha256(body).hexdigest()
    signature = Ed25519PrivateKey.from_private_bytes(base64.b64decode(key)).sign(
        f"agentpause backup\n{digest}\n".encode()
    )
    seal = {"sha256": digest, "signature": base64.b64encode(signature).decode()}
    return gzip.compress(body + json.dumps(seal).encode() + b"\n", 1)
