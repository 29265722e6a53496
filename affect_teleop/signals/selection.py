"""Chooses the column of a file or of a live stream that feeds each of our channels.

Files and streams name their columns in different ways, so each says for itself which columns a
selector matches. The rule that follows from there is the same for both, and is in `choose_columns`.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from affect_teleop.errors import UserError
from affect_teleop.settings import spell

LEFT_OUT = "none"  # the selector that leaves a channel out
_MOST_LISTED = 24


@dataclass(frozen=True)
class Candidate:
    """A column of a file or a stream, as far as choosing is concerned."""

    description: str  # how a message lists it, such as "#2 'GSR' in left.csv"
    selector: str  # what the user can type to choose this column and no other
    guess: str | None  # the channel that its label suggests
    device: str = ""  # the file or stream that it belongs to
    ecg_lead: str = ""  # its label, if `channels.is_ecg_lead` accepts that


@dataclass(frozen=True)
class ColumnChoice:
    """The outcome for one channel. Indices count the candidates given to `choose_columns`."""

    matches: tuple[int, ...]  # all the columns that could be this channel
    index: int | None = None  # the column to use, or None if there is a `reason`
    reason: str = ""  # why no column can be used, with the remedy
    note: str = ""  # what was assumed


def choose_columns(
    candidates: Sequence[Candidate],
    selectors: Mapping[str, str],
    find: Callable[[str], Sequence[int]],
    *,
    holder: str = "it",
) -> dict[str, ColumnChoice]:
    """Choose a column for each channel that the user selected or that a label suggests.

    The user's selector comes first, and a column that it matches is not guessed to be anything
    else. Several columns for one channel are never settled by picking one, since they may be on two
    people. The only exception is the ECG leads of one device, which are views of one heart.

    Parameters
    ----------
    candidates
        All the columns on offer.
    selectors
        What the user typed for each channel. A channel that is `LEFT_OUT` gets no entry.
    find
        Gives the indices of the candidates that a selector matches.
    holder
        What a message calls the owner of the columns, such as "the sender".
    """
    matches = {
        channel: list(find(selector))
        for channel, selector in selectors.items()
        if selector.lower() != LEFT_OUT
    }
    selected = {index for indices in matches.values() for index in indices}
    for index, candidate in enumerate(candidates):
        if candidate.guess and candidate.guess not in selectors and index not in selected:
            matches.setdefault(candidate.guess, []).append(index)

    choices = {}
    for channel, indices in matches.items():
        rivals = [candidates[index] for index in indices]
        if not rivals:
            remedy = f": choose from {list_candidates(candidates)}" if candidates else ""
            reason = f"{holder} has no {selectors[channel]!r} to use as {channel}{remedy}"
            choices[channel] = ColumnChoice((), reason=reason)
        elif len(rivals) == 1:
            choices[channel] = ColumnChoice(tuple(indices), indices[0])
        elif channel not in selectors and _are_leads_of_one_device(rivals):
            other = spell("channels", "ecg=LEAD")
            note = f"ecg is its first lead, {rivals[0].selector}; {other} picks another"
            choices[channel] = ColumnChoice(tuple(indices), indices[0], note=note)
        else:
            example = spell("channels", f'"{channel}={rivals[0].selector}"')
            listed = list_candidates(rivals, " or ")
            reason = f"{channel} could be {listed}: choose one, as in {example}"
            choices[channel] = ColumnChoice(tuple(indices), reason=reason)
    return choices


def _are_leads_of_one_device(rivals: Sequence[Candidate]) -> bool:
    leads = {rival.ecg_lead for rival in rivals if rival.ecg_lead}
    devices = {rival.device for rival in rivals}
    return len(devices) == 1 and len(leads) == len(rivals)


def list_candidates(candidates: Sequence[Candidate], separator: str = ", ") -> str:
    """The candidates for a message. Of a long list, only the start is spelled out."""
    listed = [candidate.description for candidate in candidates[:_MOST_LISTED]]
    if len(candidates) > _MOST_LISTED:
        listed.append(f"{len(candidates) - _MOST_LISTED} more")
    return separator.join(listed)


def column_number(selector: str) -> int | None:
    """The number in a selector such as `3` or `#3`. Columns are numbered from 1."""
    match = re.fullmatch(r"#?(\d+)", selector.strip())
    return int(match[1]) if match else None


def parse_assignments(texts: Iterable[str], setting_name: str) -> dict[str, str]:
    """Turn the `NAME=VALUE` items of the setting `channels` or `units` into values by channel.

    The name `acc` stands for all three axes.
    """
    assignments: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise UserError(
                f"{spell(setting_name)} {text!r} is incomplete: write NAME=VALUE, such as eda=..."
            )
        name = name.lower()
        for channel in ("acc_x", "acc_y", "acc_z") if name == "acc" else (name,):
            if assignments.setdefault(channel, value) != value:
                raise UserError(f"{spell(setting_name)} is given twice for {channel}: keep one")
    return assignments
