"""Which of a file's tracks is which of our channels."""

import re
from collections.abc import Mapping

from affect_teleop.errors import UserError
from affect_teleop.readers.contents import RawChannel
from affect_teleop.readers.options import LEFT_OUT
from affect_teleop.signals.channels import CHANNELS, is_ecg_lead
from affect_teleop.signals.units import split_unit

_MOST_LISTED = 24


def candidates(tracks: list[RawChannel], channel: str, sources: Mapping[str, str]) -> list[int]:
    """The places of the tracks that could be this channel."""
    if channel in sources:
        return _named(tracks, channel, sources[channel])
    taken = {place for source in sources.values() for place in _matches(tracks, source)}
    return [i for i, track in enumerate(tracks) if track.channel == channel and i not in taken]


def choose_track(
    tracks: list[RawChannel], channel: str, sources: Mapping[str, str], notes: list[str]
) -> RawChannel | None:
    places = candidates(tracks, channel, sources)
    if len(places) < 2:
        return tracks[places[0]] if places else None
    first = tracks[places[0]]
    example = f'--channel "{channel}={_handle(tracks, places[0])}"'
    if channel not in sources and _are_leads([tracks[place] for place in places]):
        notes.append(f"ecg is its first lead, {first.label}; --channel ecg=LEAD picks another")
        return first
    raise UserError(
        f"{channel} could be {_listing(tracks, places, ' or ')}: choose one, as in {example}"
    )


def channel_of(tracks: list[RawChannel], sources: Mapping[str, str]) -> dict[int, str]:
    """Our channel by place, for every candidate."""
    return {place: name for name in CHANNELS for place in candidates(tracks, name, sources)}


def describe_tracks(tracks: list[RawChannel]) -> str:
    return _listing(tracks, list(range(len(tracks))), ", ") or "no signal"


def _named(tracks: list[RawChannel], channel: str, source: str) -> list[int]:
    places = _matches(tracks, source)
    if not places and source.lower() != LEFT_OUT:
        raise UserError(
            f"it has no {source!r} to use as {channel}: choose from {describe_tracks(tracks)}"
        )
    return places


def _matches(tracks: list[RawChannel], source: str) -> list[int]:
    """By label, by file and label, or else by the number that `inspect` shows."""
    for wanted in (source, split_unit(source)[0]):
        for spelled in (str, str.casefold):
            places = [
                place
                for place, track in enumerate(tracks)
                if spelled(wanted) in map(spelled, _names(track))
            ]
            if places:
                return places
    number = re.fullmatch(r"#?(\d+)", source)
    return [int(number[1]) - 1] if number and 1 <= int(number[1]) <= len(tracks) else []


def _names(track: RawChannel) -> tuple[str, ...]:
    return track.label, track.alias or track.label, f"{track.origin}/{track.label}"


def _are_leads(rivals: list[RawChannel]) -> bool:
    """Leads from one device are views of one heart. Two devices may be on two people."""
    labels = {track.alias or track.label for track in rivals}
    is_one_device = len({track.origin for track in rivals}) == 1
    return is_one_device and len(labels) == len(rivals) and all(map(is_ecg_lead, labels))


def _handle(tracks: list[RawChannel], place: int) -> str:
    label = tracks[place].label
    return label if _matches(tracks, label) == [place] else f"#{place + 1}"


def _listing(tracks: list[RawChannel], places: list[int], joint: str) -> str:
    def entry(place: int) -> str:
        track = tracks[place]
        return f"#{place + 1} {track.label!r}" + (f" in {track.origin}" if track.origin else "")

    more = [f"{len(places) - _MOST_LISTED} more"] if len(places) > _MOST_LISTED else []
    return joint.join([*map(entry, places[:_MOST_LISTED]), *more])
