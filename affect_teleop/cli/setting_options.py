"""Makes a command's options from the fields of a `Settings` class, and reads them back."""

import argparse
from collections.abc import Iterable
from typing import Any, get_origin

from affect_teleop.settings import AnySettings, Settings, entries, parse_text, spell, updated


def add_setting_options(
    parser: Any, defaults: Settings, names: Iterable[str] | None = None
) -> None:
    """Add an option for each named setting, or for all. `parser` may be an argument group.

    A bool becomes a flag, and the option of a tuple may be given several times.
    """
    known = {entry.name: entry for entry in entries(defaults)}
    for entry in (known[name] for name in names or known):
        option, description = spell(entry.name, style="option"), entry.description
        help_text = description.help.replace("%", "%%")
        if entry.kind is bool:
            parser.add_argument(
                option, dest=entry.name, action="store_true", default=None, help=help_text
            )
            continue
        choices = "|".join(map(str, description.choices))
        parser.add_argument(
            option,
            dest=entry.name,
            action="append" if get_origin(entry.kind) is tuple else "store",
            metavar=description.metavar or choices or entry.name.upper(),
            help=f"{help_text} (default: {entry.value})" if entry.value else help_text,
        )


def settings_from_options(arguments: argparse.Namespace, defaults: AnySettings) -> AnySettings:
    """The defaults, changed by the options that `add_setting_options` added and the user gave."""
    values = {}
    for entry in entries(defaults):
        given = getattr(arguments, entry.name, None)
        if isinstance(given, str):
            values[entry.name] = parse_text(entry, given)
        elif given is not None:
            values[entry.name] = given
    return updated(defaults, values)
