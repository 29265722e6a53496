"""Finds readers, feature processors, learners and robot drivers through Python's entry points.

Ours are listed in `setup.py`, exactly as an outside package lists its own. A plug-in that has
settings names their class in its attribute `Settings`.
"""

import functools
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from affect_teleop.errors import UserError, require, suggest
from affect_teleop.settings import Settings, flatten

READERS = "affect_teleop.readers"
PROCESSORS = "affect_teleop.processors"
LEARNERS = "affect_teleop.learners"
ROBOTS = "affect_teleop.robots"
_NOUNS = {READERS: "reader", PROCESSORS: "feature processor", LEARNERS: "method", ROBOTS: "robot"}


@functools.cache
def _all_entry_points() -> Any:
    return entry_points()  # this reads the metadata of every installed package, so it is done once


def _entry_points(group: str) -> list[EntryPoint]:
    found = list(_all_entry_points().select(group=group))
    require(bool(found), f"no {_NOUNS[group]} is registered: install or build affect_teleop again")
    return found


def names(group: str) -> list[str]:
    """The names of the group's plug-ins, in alphabetical order. Nothing is imported."""
    return sorted({entry.name for entry in _entry_points(group)})


@functools.cache
def load(group: str, name: str) -> Any:
    """Import one plug-in. A `UserError` says why if it is unknown, ambiguous or broken."""
    noun = _NOUNS[group]
    found = {entry.value: entry for entry in _entry_points(group) if entry.name == name}
    if not found:
        raise UserError(f"there is no {noun} {name}: {suggest(name, names(group))}")
    require(
        len(found) == 1,
        f"{' and '.join(sorted(found))} are both the {noun} {name}: rename or uninstall one",
    )
    (entry,) = found.values()
    try:
        plugin = entry.load()
        if hasattr(plugin, "Settings"):
            flatten(plugin.Settings())  # faulty settings must not surface in another's run
        return plugin
    except Exception as error:  # somebody else's code can fail in any way
        raise UserError(
            f"the {noun} {name} cannot be loaded from {entry.value} ({error!r}): "
            "repair or uninstall its package"
        ) from error


def load_all(group: str) -> tuple[dict[str, Any], list[str]]:
    """The plug-ins that load, by name, and why the others do not. One never blocks another."""
    loaded, problems = {}, []
    for name in names(group):
        try:
            loaded[name] = load(group, name)
        except UserError as error:
            problems.append(str(error))
    return loaded, problems


def default_settings(group: str) -> dict[str, Settings]:
    """The default settings of each plug-in that has any, by the plug-in's name."""
    loaded, _ = load_all(group)
    return {name: each.Settings() for name, each in loaded.items() if hasattr(each, "Settings")}
