"""Opening whatever a user names as a recording: a file, a zip or a folder."""

import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from affect_teleop.errors import UserError
from affect_teleop.signals.formats import limits
from affect_teleop.signals.formats.contents import (
    Contents,
    NoSamplesError,
    blaming,
    library_errors,
)
from affect_teleop.signals.formats.file import File
from affect_teleop.signals.formats.known import SUPPORTED, find_format
from affect_teleop.signals.manifest import read_manifest
from affect_teleop.signals.recording import Floats, parse_span

RECORDING_MANIFEST = "recording.json"
_BESIDE_RECORDINGS = re.compile(r"\.|~\$|(.*[_-])?(tags|info|readme|labels|licen[cs]e|notes)\.")


def open_contents(path: Path, rate_hz: float | None = None) -> Contents:
    path = _wfdb_header(path) or path
    if path.is_dir():
        files = [File(each) for each in sorted(path.iterdir()) if each.is_file()]
        return _described(_read_all(files, rate_hz), path / RECORDING_MANIFEST)
    if not path.is_file():
        raise UserError("there is no such file or folder")
    if path.suffix.lower() == ".zip":
        return _read_all(_members(path), rate_hz)
    file = File(path)
    if found := find_format(file):
        return found.read(file, rate_hz)
    raise UserError(f"this kind of file is not supported: give {SUPPORTED}")


def _wfdb_header(path: Path) -> Path | None:
    """A record also goes by its signal file, and by its bare name."""
    if path.is_dir() or (path.exists() and path.suffix not in (".dat", ".mat")):
        return None
    header = path.with_suffix(".hea") if path.exists() else Path(f"{path}.hea")
    return header if header.is_file() else None


def _members(path: Path) -> list[File]:
    with library_errors("a zip file"), zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    limits.check_size(sum(member.file_size for member in members), path.stat().st_size)
    return [File(path, member) for member in members]


def _read_all(files: list[File], rate_hz: float | None) -> Contents:
    limits.check_file_count(len(files))
    whole = Contents(keeps_times=True)
    for file in files:
        if _BESIDE_RECORDINGS.match(file.plain_name):
            continue
        try:
            with blaming(file.name):
                found = find_format(file)
                if found:
                    _add(whole, found.read(file, rate_hz), file.name)
        except NoSamplesError as error:
            whole.notes.append(f"left out {error}")
    if not whole.tracks:
        raise UserError(f"it holds no recording: expected {SUPPORTED}")
    return whole


def _add(whole: Contents, part: Contents, origin: str) -> None:
    def pass_on_notes() -> None:
        whole.notes.extend(f"{origin}: {note}" for note in part.notes)
        part.notes.clear()

    def load(load_part: Callable[[], Floats]) -> Floats:
        with blaming(origin):
            values = load_part()
        pass_on_notes()
        return values

    pass_on_notes()
    whole.tracks += [replace(t, origin=origin, load=partial(load, t.load)) for t in part.tracks]
    whole.is_synthetic |= part.is_synthetic
    whole.baseline_s = whole.baseline_s or part.baseline_s
    whole.keeps_times &= part.keeps_times
    limits.check_channel_count(len(whole.tracks))


def _described(contents: Contents, manifest_path: Path) -> Contents:
    manifest = read_manifest(manifest_path)
    contents.is_synthetic |= bool(manifest.get("synthetic"))
    if span := manifest.get("baseline_s"):
        with blaming(f"baseline_s in {manifest_path.name}"):
            contents.baseline_s = parse_span(":".join(map(str, span)) if type(span) is list else "")
    return contents
