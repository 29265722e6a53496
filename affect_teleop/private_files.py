"""Writing personal data: only its owner can read it, and a crash never leaves half a file."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
