"""The folder that holds a portal's state. Everything in it is made on first use, for its owner only."""

import secrets
from pathlib import Path

import platformdirs

from agentpause.settings import variables
from audit import secretfile


def directory() -> Path:
    chosen = variables.text("HOME") or platformdirs.user_data_dir("agentpause", appauthor=False)
    home = Path(chosen).expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def database_file(home: Path) -> Path:
    # SQLite would make it readable by everyone, and copies its mode to the files beside it.
    path = home / "agentpause.sqlite3"
    if not path.exists():
        path.touch(mode=0o600)
    return path


def secret_key(home: Path) -> str:
    path = home / "secret-key"
    if not path.exists():
        secretfile.create(path, secrets.token_urlsafe(50))
    return path.read_text().strip()
