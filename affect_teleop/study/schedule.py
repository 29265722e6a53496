"""The order of a sitting's epochs, in which time says nothing about the state aimed at."""

import random

from affect_teleop.study.games.conditions import CONDITIONS
from affect_teleop.study.protocol import PlannedEpoch, Protocol


def schedule(protocol: Protocol, place: int, day: int) -> list[PlannedEpoch]:
    """For the person who came `place`-th to the study (from 0), on their `day` (from 1).

    The second half mirrors the aims of the first, so each aim's mean position is the middle, and
    a steady drift of the sensors cancels. The first half is a row of a Williams square, so over
    successive people each aim comes equally often at each position.
    """
    row, sitting = divmod(place + day - 1, len(protocol.sittings))
    epochs = list(protocol.sittings[sitting])
    random.Random(f"{protocol.seed} {place} {day}").shuffle(epochs)
    by_aim: dict[str, list[PlannedEpoch]] = {}
    for epoch in epochs:
        by_aim.setdefault(CONDITIONS[epoch.condition].aim, []).append(epoch)

    paired = sorted(aim for aim, each in by_aim.items() for _ in range(len(each) // 2))
    random.Random(protocol.seed).shuffle(paired)
    half = _williams_row(paired, row)
    middle = _williams_row(sorted(aim for aim, each in by_aim.items() if len(each) % 2), row)
    return [by_aim[aim].pop() for aim in (*half, *middle, *reversed(half))]


def _williams_row(aims: list[str], row: int) -> list[str]:
    """Positions 0, 1, -1, 2, -2 and so on, shifted by the row."""
    steps = ((n + 1) // 2 if n % 2 else -(n // 2) for n in range(len(aims)))
    return [aims[(row + step) % len(aims)] for step in steps]
