"""Works out which raw channel of a file is which of our channels.

The rule is that of `signals.selection`. This module adds how a file's channels are named.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from affect_teleop.readers.reader import RawChannel
from affect_teleop.signals.channels import is_ecg_lead
from affect_teleop.signals.selection import (
    Candidate,
    ColumnChoice,
    choose_columns,
    column_number,
    list_candidates,
)
from affect_teleop.signals.units import split_unit


def choose_raw_channels(
    raw_channels: Sequence[RawChannel], selectors: Mapping[str, str]
) -> dict[str, ColumnChoice]:
    """The choice for each of our channels that the user selected or that the file seems to have."""
    return choose_columns(_candidates(raw_channels), selectors, partial(_find, raw_channels))


def describe_raw_channels(raw_channels: Sequence[RawChannel]) -> str:
    """The channels for a message, numbered as `inspect` numbers them."""
    return list_candidates(_candidates(raw_channels)) or "no signal"


def _candidates(raw_channels: Sequence[RawChannel]) -> list[Candidate]:
    name_counts = Counter(name for raw in raw_channels for name in _names(raw))
    candidates = []
    for number, raw in enumerate(raw_channels, 1):
        measured = raw.alias or raw.label
        candidate = Candidate(
            description=f"#{number} {raw.label!r}" + (f" in {raw.part}" if raw.part else ""),
            selector=raw.label if name_counts[raw.label] == 1 else f"#{number}",
            guess=raw.channel,
            device=raw.part,
            ecg_lead=measured if is_ecg_lead(measured) else "",
        )
        candidates.append(candidate)
    return candidates


def _find(raw_channels: Sequence[RawChannel], selector: str) -> list[int]:
    """The indices of the channels that a selector names. The most exact match comes first.

    A selector may be a heading with its unit, or in another case. A number counts the channels
    only if no label is that number.
    """
    for wanted in (selector, split_unit(selector)[0]):
        for normalised in (str, str.casefold):
            indices = [
                index
                for index, raw in enumerate(raw_channels)
                if normalised(wanted) in map(normalised, _names(raw))
            ]
            if indices:
                return indices
    number = column_number(selector)
    return [number - 1] if number and number <= len(raw_channels) else []


def _names(raw: RawChannel) -> set[str]:
    return {raw.label, raw.alias or raw.label, f"{raw.part}/{raw.label}"}
