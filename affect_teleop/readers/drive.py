"""A recorded drive: the samples that the engagement node was given, with their own times."""

import math

import numpy as np

from affect_teleop.bag import reading as decoding
from affect_teleop.bag.folder import DriveFolder
from affect_teleop.bag.reading import Message, read_messages
from affect_teleop.errors import require
from affect_teleop.readers.contents import Contents, RawChannel, Timing, Transfer, loaded
from affect_teleop.readers.files import File
from affect_teleop.readers.timestamps import sampled_timing
from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.recording import Floats
from affect_teleop.status import SourceStatus, sample_topic


def read(file: File, rate_hz: float | None) -> Contents:
    """Any part stands for the whole drive."""
    folder = DriveFolder(file.path.parent)
    source = folder.manifest.settings.get("physiology", {}).get("source", "")
    contents = Contents(keeps_times=True)
    messages = read_messages(folder, lambda role: role.startswith("physiology/"), contents.notes)
    for channel in CHANNELS:
        rows = _rows(messages[sample_topic(channel, source)])
        if len(rows):
            contents.tracks.append(_track(channel, *np.ascontiguousarray(rows.T)))
    require(bool(contents.tracks), "this drive recorded no physiology: name another")
    for _, status in decoding.statuses(messages[SourceStatus.TOPIC], SourceStatus):
        contents.is_synthetic |= status.synthetic
        if status.baseline_s:
            contents.baseline_s = (status.baseline_s[0], status.baseline_s[1])
    if contents.baseline_s is None:
        contents.notes.append("it holds no rest of its own, so estimates may differ from live ones")
    return contents


def _rows(messages: list[Message]) -> Floats:
    """Without the samples that a restarted node sent, or heard, a second time."""
    pieces, latest_s = [np.empty((0, 2))], -math.inf
    for message in messages:
        numbers = decoding.array(message.data)
        if len(numbers) % 2 == 0:
            rows = numbers.reshape(-1, 2)
            if len(fresh := rows[rows[:, 0] > latest_s]):
                pieces.append(fresh)
                latest_s = fresh[-1, 0]
    return np.concatenate(pieces)


def _track(channel: str, times_s: Floats, values: Floats) -> RawChannel:
    """Neither evened out nor given another unit, either of which could change an estimate."""
    rate_hz = None if channel == "ibi" else sampled_timing(times_s, []).rate_hz
    timing, unit = Timing(rate_hz, 0.0, times_s), CHANNELS[channel].unit
    return RawChannel(channel, unit, channel, timing, loaded(values), Transfer(unit, np.asarray))
