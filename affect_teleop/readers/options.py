"""What a user can say about a recording that its files do not."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from affect_teleop.errors import require
from affect_teleop.settings import Settings, setting, spell
from affect_teleop.signals.selection import parse_assignments

MAX_RATE_HZ = 100_000.0


@dataclass(frozen=True)
class ReadOptions(Settings):
    """Options for `read_recording`.

    `channels`, `units` and `reader_settings` hold items of the form ``NAME=VALUE``. Each may also
    be given as one such text, or as a dictionary.

    Parameters
    ----------
    channels
        Where our channels are, as in ``{"eda": "foot GSR"}``. The value is a label, a
        ``file/label``, a number as `inspect` shows it, or ``none`` to leave the channel out.
    units
        The units of the values, overriding the file, as in ``{"eda": "kohm"}``. The name ``acc``
        stands for all three axes.
    rate
        The sampling rate in Hz of a file that gives neither a rate nor times.
    reader
        The name of the reader to use. In a folder or zip, it reads the files that it recognises.
    reader_settings
        Settings of readers that have any, as in ``{"ring.rate_hz": 8}``.
    wanted
        The channels to read, or None for all. Others cost nothing and cause no error.
    optional
        The channels that are left out with a note, instead of an error, if they cannot be read.
    """

    channels: tuple[str, ...] = setting(
        (),
        "where a channel is: a label or #number as inspect lists them, or none",
        metavar="NAME=SOURCE",
    )
    units: tuple[str, ...] = setting(
        (), "the unit of a channel's values, such as eda=kohm", metavar="NAME=UNIT"
    )
    rate: float | None = setting(
        None,
        "samples per second, for a file that has neither a rate nor times",
        bounds=(0.0001, MAX_RATE_HZ),
        metavar="HZ",
    )
    reader: str = setting(
        "", "the reader to use, where none or several recognise a file", metavar="NAME"
    )
    reader_settings: tuple[str, ...] = setting(
        (), "a setting of a reader that has any", metavar="READER.NAME=VALUE"
    )
    # These two say what the calling program needs, so they are no options of any command.
    wanted: Collection[str] | None = None
    optional: Collection[str] = ()

    def __post_init__(self) -> None:
        for name in ("channels", "units", "reader_settings"):
            object.__setattr__(self, name, _as_assignments(getattr(self, name)))
        super().__post_init__()

    def check(self) -> None:
        parse_assignments(self.channels, "channels")
        parse_assignments(self.units, "units")
        for text in self.reader_settings:
            require(
                bool(re.fullmatch(r"[^.=\s]+\.[^=]+=.+", text)),
                f"{spell('reader_settings')} {text!r} is incomplete: write READER.NAME=VALUE",
            )

    @property
    def selectors(self) -> dict[str, str]:
        """What the user typed to select each channel."""
        return parse_assignments(self.channels, "channels")

    @property
    def given_units(self) -> dict[str, str]:
        """The unit that the user gave for each channel."""
        return parse_assignments(self.units, "units")

    @property
    def changes_by_reader(self) -> dict[str, list[str]]:
        """The items of `reader_settings`, under the name of the reader that each is for."""
        changes: dict[str, list[str]] = {}
        for text in self.reader_settings:
            changes.setdefault(text.partition(".")[0], []).append(text)
        return changes


def _as_assignments(given: str | Mapping[str, object] | Collection[str]) -> tuple[str, ...]:
    if isinstance(given, Mapping):
        return tuple(f"{name}={value}" for name, value in given.items())
    return (given,) if isinstance(given, str) else tuple(given)
