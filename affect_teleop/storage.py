"""Writing personal data: only its owner can read it, and a crash never leaves half a file.

The small JSON files that describe a study or a recording of ours.
"""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from affect_teleop.errors import UserError

_DRAFT_NAME = re.compile(r"\.(.+)\.[a-z0-9_]{8}")  # as `private_draft` gets them from tempfile


def make_private_folder(folder: Path) -> Path:
    """Create the folder and its missing parents; folders that exist keep their permissions."""
    for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
        missing.mkdir(mode=0o700, exist_ok=True)
    return folder


def write_private(path: Path, content: str | bytes) -> None:
    """Replace the file in one step."""
    with private_draft(path) as draft:
        with draft.open("r+b") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)


@contextmanager
def private_draft(path: Path) -> Iterator[Path]:
    """A hidden, empty file beside the path. It outlasts the block only if the process is killed."""
    make_private_folder(path.parent)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    os.close(descriptor)
    try:
        yield Path(draft)
    finally:
        Path(draft).unlink(missing_ok=True)


def finished_path(path: Path) -> Path:
    """What a draft was to become. Any other path is given back as it is."""
    while match := _DRAFT_NAME.fullmatch(path.name):
        path = path.parent / match[1]
    return path


VERSION = 1


def read_manifest(path: Path) -> dict[str, Any]:
    """Empty if there is no such file, since other people's data has none."""
    if not path.is_file():
        return {}
    try:
        manifest = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is damaged ({error}): restore or remove it") from error
    if not isinstance(manifest, dict) or not isinstance(manifest.get("version"), int):
        raise UserError(f"{path} has no format version: restore or remove it")
    if manifest["version"] > VERSION:
        raise UserError(
            f"{path} has format version {manifest['version']}, newer than this release's "
            f"{VERSION}: upgrade affect_teleop"
        )
    return manifest
