"""What a user says about a recording that the file does not."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from affect_teleop.signals.selection import LEFT_OUT, parse_assignments

__all__ = ["LEFT_OUT", "ReadOptions", "parse_assignments"]  # MOVED


@dataclass(frozen=True)
class ReadOptions:
    channels: Any = ()
    units: Any = ()
    rate: float | None = None
    wanted: Collection[str] | None = None  # other channels are not read, and cause no error
    optional: Collection[str] = ()  # those that cannot be read are left out, with a note
    reader: str = ""
    reader_settings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("channels", "units"):
            if not isinstance(getattr(self, name), Mapping):
                object.__setattr__(self, name, parse_assignments(getattr(self, name), name))

    @property
    def selectors(self) -> dict[str, str]:
        return dict(self.channels)

    @property
    def given_units(self) -> dict[str, str]:
        return dict(self.units)

    @property
    def rate_hz(self) -> float | None:
        return self.rate
