"""Joining the parts of one recording: the files of a folder, or the sheets of a workbook."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from affect_teleop.errors import error_context
from affect_teleop.readers import contents as limits
from affect_teleop.readers.contents import Contents, NoSamplesError
from affect_teleop.readers.files import File
from affect_teleop.signals.recording import Floats

Reader = Callable[[File, float | None], Contents]


def add_part(whole: Contents, name: str, read: Reader, file: File, rate_hz: float | None) -> None:
    """The part's notes and errors carry its name. One without samples is left out."""
    try:
        with error_context(name):
            part = read(file, rate_hz)
    except NoSamplesError as error:
        whole.notes.append(f"left out {error}")
        return

    def pass_on_notes() -> None:
        whole.notes.extend(f"{name}: {note}" for note in part.notes)
        part.notes.clear()

    def load(load_from_part: Callable[[], Floats]) -> Floats:
        with error_context(name):
            values = load_from_part()
        pass_on_notes()
        return values

    pass_on_notes()
    for track in part.tracks:
        origin = f"{name}/{track.origin}" if track.origin else name
        whole.tracks.append(replace(track, origin=origin, load=partial(load, track.load)))
    whole.is_synthetic |= part.is_synthetic
    whole.baseline_s = whole.baseline_s or part.baseline_s
    whole.keeps_times &= part.keeps_times
    limits.check_channel_count(len(whole.tracks))
