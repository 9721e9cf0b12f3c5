"""Packs, as an auditor takes and opens them."""

import csv
import io
import json
import zipfile

from audit import keys
from audit.verifier.command import verify_file
from tests.support.api import fresh
from tests.support.operator import command


class Pack:
    def __init__(self, directory, *flags, since="2020-01-01"):
        self.path = directory / f"{fresh()}.zip"
        command("audit", "pack", str(self.path), "--from", since, *flags)
        with zipfile.ZipFile(self.path) as packed:
            self.files = {name: packed.read(name).decode() for name in packed.namelist()}

    def rows(self, name="actions"):
        return list(csv.DictReader(io.StringIO(self.files[f"{name}.csv"].removeprefix("\ufeff"), newline="")))

    def lines(self):
        return [json.loads(line) for line in self.files["proofs.jsonl"].splitlines()]

    def verify(self, key=None, **options):
        return verify_file(str(self.path), key or keys.first(), **options)

    def verify_with(self, changed, **options):
        """`changed` has the files that differ: each a text, the lines of the proofs, or None if it is gone."""
        with zipfile.ZipFile(path := self.path.with_suffix(".changed"), "w") as packed:
            for name, text in (self.files | changed).items():
                if text is not None:
                    packed.writestr(
                        name, text if isinstance(text, str) else "".join(json.dumps(x) + "\n" for x in text)
                    )
        return verify_file(str(path), keys.first(), **options)


def pick(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]
