import os
import tempfile
from contextlib import suppress
from pathlib import Path


def create(path: Path, secret: str) -> None:
    """Write a file that only its owner can read, unless it exists."""
    # Linking is atomic, so two processes that start together end up with one whole secret.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(secret)
        draft.flush()
        os.fsync(draft.fileno())
        path.hardlink_to(draft.name)


def replace(path: Path, secret: str) -> None:
    """Write it anew, so that even after a crash it has either text whole."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    create(draft, secret)
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
