"""The small JSON files that describe a study or a recording of ours."""

import json
from pathlib import Path
from typing import Any

from affect_teleop.errors import UserError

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
