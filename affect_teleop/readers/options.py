"""What a user says about a recording that the file does not."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from affect_teleop.errors import UserError

LEFT_OUT = "none"  # as the source of a channel


@dataclass(frozen=True)
class ReadOptions:
    channels: Mapping[str, str] = field(default_factory=dict)  # ours -> a label, #number or "none"
    units: Mapping[str, str] = field(default_factory=dict)  # ours -> the unit of the file's values
    rate_hz: float | None = None
    wanted: Collection[str] | None = None  # other channels are not read, and cause no error
    optional: Collection[str] = ()  # those that cannot be read are left out, with a note


def parse_assignments(texts: Iterable[str], option: str) -> dict[str, str]:
    """`NAME=VALUE` words by channel name. `acc` stands for all three axes."""
    assignments: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise UserError(f"{option} {text!r} is incomplete: write NAME=VALUE, such as eda=...")
        name = name.lower()
        for each in ("acc_x", "acc_y", "acc_z") if name == "acc" else (name,):
            if assignments.setdefault(each, value) != value:
                raise UserError(f"{option} is given twice for {each}: keep one")
    return assignments
