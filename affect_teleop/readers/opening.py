"""Opens whatever a user names as a recording: a file, a zip or a folder."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from affect_teleop.errors import UserError, error_context, require
from affect_teleop.readers.files import RecordingFile
from affect_teleop.readers.installed import InstalledReaders
from affect_teleop.readers.options import ReadOptions
from affect_teleop.readers.reader import RawRecording
from affect_teleop.signals.channels import CHANNELS, check_channel_name
from affect_teleop.signals.files import zip_members
from affect_teleop.signals.recording import RECORDING_MANIFEST, parse_span
from affect_teleop.storage import read_manifest

_MAX_FILES = 2000
# The names of files that lie beside a recording without being part of it: hidden files, Excel's
# lock files, and those of remarks.
_BESIDE_RECORDINGS = re.compile(
    r"\.|~\$|(.*[_-])?(tags|info|readme|labels|licen[cs]e|notes|timesync(s|map))\."
)


def open_recording(path: Path, options: ReadOptions) -> RawRecording:
    """Read the raw channels of a file, or those of all the files in a zip or folder."""
    for name in (*options.selectors, *options.given_units):
        check_channel_name(name)
    readers = InstalledReaders(options)
    with error_context(path):
        return _open(path, readers)


def _open(path: Path, readers: InstalledReaders) -> RawRecording:
    if path.is_dir():
        return _open_folder(path, readers)
    path = readers.main_file(path)
    require(path.is_file(), "there is no such file or folder")
    file = RecordingFile(path)
    name = readers.choose(file)
    if name is None and path.suffix.lower() == ".zip":
        return _read_parts([RecordingFile(path, member) for member in zip_members(path)], readers)
    name = readers.preferred or name
    if name is None:
        message = f"this kind of file is not supported: give {readers.formats()}"
        raise UserError(readers.with_problems(message))
    return readers.read(name, file)


def _open_folder(folder: Path, readers: InstalledReaders) -> RawRecording:
    paths = sorted(folder.iterdir())
    files = [RecordingFile(path) for path in paths if path.is_file()]
    for file in files:
        if name := readers.choose_for_folder(file):
            return readers.read(name, file)

    inner = [path for path in paths if _may_hold_a_recording(path)]
    if inner and not any(_reader_of_part(file, readers) for file in files):
        # Unpacking an archive often leaves the recording one folder down.
        if len(inner) == 1 and not inner[0].is_symlink():
            return _open(inner[0], readers)
        raise UserError(f"it holds {len(inner)} folders or zips: name one, such as {inner[0]}")

    recording = _read_parts(files, readers)
    _apply_manifest(recording, folder / RECORDING_MANIFEST)
    return recording


def _may_hold_a_recording(path: Path) -> bool:
    return not path.name.startswith((".", "__")) and (path.is_dir() or path.suffix == ".zip")


def _reader_of_part(file: RecordingFile, readers: InstalledReaders) -> str | None:
    """The reader for a file in a folder or zip, or None if it is no part of the recording."""
    if _BESIDE_RECORDINGS.match(file.plain_name):
        return None
    with error_context(file.name):
        return readers.choose(file)


def _read_parts(files: list[RecordingFile], readers: InstalledReaders) -> RawRecording:
    require(
        len(files) <= _MAX_FILES,
        f"it holds {len(files)} files and the limit is {_MAX_FILES}: name one recording",
    )
    recording = RawRecording(keeps_times=True)  # unless one of its parts does not
    name_counts = Counter(file.name for file in files)
    for file in files:
        if reader_name := _reader_of_part(file, readers):
            has_namesake = name_counts[file.name] > 1  # in another folder of the zip
            part_name = file.member.filename if file.member and has_namesake else file.name
            recording.add_part(part_name, partial(readers.read, reader_name, file))
    if not recording.channels:
        message = f"it holds no recording: expected {readers.formats()}"
        raise UserError(readers.with_problems(message))
    return recording


def _apply_manifest(recording: RawRecording, path: Path) -> None:
    """Take over what the manifest of a recording of ours says. Other folders have none."""
    manifest = read_manifest(path)
    if manifest and recording.keeps_times:
        # What we wrote ourselves was converted already, so its unit must not be guessed again.
        recording.channels = [
            replace(raw, unit=CHANNELS[raw.label].unit) if raw.label in CHANNELS else raw
            for raw in recording.channels
        ]
    recording.is_synthetic |= bool(manifest.get("synthetic"))
    if span := manifest.get("baseline_s"):
        with error_context(f"baseline_s in {path.name}"):
            text = ":".join(map(str, span)) if isinstance(span, list) else ""
            recording.baseline_s = parse_span(text)
