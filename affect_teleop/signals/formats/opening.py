"""Opening whatever a user names as a recording: a file, a zip or a folder."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from affect_teleop.errors import UserError
from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.formats import limits
from affect_teleop.signals.formats.contents import Contents, Track, blaming
from affect_teleop.signals.formats.file import File, zip_members
from affect_teleop.signals.formats.known import SUPPORTED, find_format, find_whole_folder
from affect_teleop.signals.formats.parts import add_part
from affect_teleop.signals.manifest import read_manifest
from affect_teleop.signals.recording import parse_span

RECORDING_MANIFEST = "recording.json"
_BESIDE_RECORDINGS = re.compile(
    r"\.|~\$|(.*[_-])?(tags|info|readme|labels|licen[cs]e|notes|timesync(s|map))\."
)


def open_contents(path: Path, rate_hz: float | None = None) -> Contents:
    path = _wfdb_header(path) or path
    if path.is_dir():
        files = [File(each) for each in sorted(path.iterdir()) if each.is_file()]
        if whole := find_whole_folder(files):
            return whole[0].read(whole[1], rate_hz)
        inner = [each for each in sorted(path.iterdir()) if _may_hold_a_recording(each)]
        if inner and not any(map(_is_recording_file, files)):
            if len(inner) == 1 and not inner[0].is_symlink():  # as unpacking often leaves it
                return open_contents(inner[0], rate_hz)
            raise UserError(f"it holds {len(inner)} folders or zips: name one, such as {inner[0]}")
        return _described(_read_all(files, rate_hz), path / RECORDING_MANIFEST)
    if not path.is_file():
        raise UserError("there is no such file or folder")
    if path.suffix.lower() == ".zip":
        return _read_all(zip_members(path, "a zip file"), rate_hz)
    file = File(path)
    if found := find_format(file):
        return found.read(file, rate_hz)
    raise UserError(f"this kind of file is not supported: give {SUPPORTED}")


def _may_hold_a_recording(path: Path) -> bool:
    return not path.name.startswith((".", "__")) and (path.is_dir() or path.suffix == ".zip")


def _is_recording_file(file: File) -> bool:
    with blaming(file.name):
        return not _BESIDE_RECORDINGS.match(file.plain_name) and find_format(file) is not None


def _wfdb_header(path: Path) -> Path | None:
    """A record also goes by its signal file, and by its bare name."""
    if path.is_dir() or (path.exists() and path.suffix not in (".dat", ".mat")):
        return None
    header = path.with_suffix(".hea") if path.exists() else Path(f"{path}.hea")
    return header if header.is_file() else None


def _read_all(files: list[File], rate_hz: float | None) -> Contents:
    limits.check_file_count(len(files))
    whole = Contents(keeps_times=True)
    counts = Counter(file.name for file in files)
    for file in files:
        if _is_recording_file(file) and (found := find_format(file)):
            name = file.member.filename if file.member and counts[file.name] > 1 else file.name
            add_part(whole, name, found.read, file, rate_hz)
    if not whole.tracks:
        raise UserError(f"it holds no recording: expected {SUPPORTED}")
    return whole


def _in_our_unit(track: Track) -> Track:
    """What we wrote ourselves was converted already, so its unit is not guessed again."""
    return replace(track, unit=CHANNELS[track.label].unit) if track.label in CHANNELS else track


def _described(contents: Contents, manifest_path: Path) -> Contents:
    manifest = read_manifest(manifest_path)
    if manifest and contents.keeps_times:
        contents.tracks = list(map(_in_our_unit, contents.tracks))
    contents.is_synthetic |= bool(manifest.get("synthetic"))
    if span := manifest.get("baseline_s"):
        with blaming(f"baseline_s in {manifest_path.name}"):
            contents.baseline_s = parse_span(":".join(map(str, span)) if type(span) is list else "")
    return contents
