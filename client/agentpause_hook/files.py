"""Reading and writing settings, so that nothing in them is lost."""

import json
import tempfile
from pathlib import Path
from typing import Any

from agentpause_hook import Problem


def read_json(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_text("utf-8-sig").strip() or "{}")
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise Problem(f"{path} is not plain JSON, without comments, and was left as it is: {error}") from None
    if not isinstance(settings, dict):
        raise Problem(f"{path} is not a JSON object, and was left as it is.")
    return settings


def write_json(path: Path, value: Any, mode: int) -> None:
    write(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n", mode)


def write(path: Path, text: str, mode: int) -> None:
    """All at once, and through a link, since people keep their settings in a repository."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        draft.write_text(text, "utf-8")
        draft.chmod(mode)
        draft.replace(path)


def mode_of(path: Path, default: int) -> int:
    return path.stat().st_mode & 0o777 if path.exists() else default
