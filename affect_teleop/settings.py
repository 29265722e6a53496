"""Frozen dataclasses as ROS parameters: a field is a parameter, a nested dataclass a dotted prefix.

Fields are bool, int, float, str, or a tuple of one of those. One that has no safe default may also
be None, which ROS calls not set. Each class checks its own values in `__post_init__`, so the
launcher and the node refuse the same mistakes.
"""

import dataclasses
import difflib
import math
from collections.abc import Iterable, Mapping
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from affect_teleop.errors import UserError

Settings = TypeVar("Settings")

_KIND_NAMES = {bool: "true or false", int: "a whole number", float: "a finite number", str: "text"}


def require(condition: bool, message: str) -> None:
    if not condition:
        raise UserError(message)


def suggest(typed: str, choices: Iterable[str]) -> str:
    """The remedy for a mistyped name."""
    names = sorted(choices)
    close = difflib.get_close_matches(typed.lower(), names, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(names)}"


def flatten(settings: Any) -> dict[str, Any]:
    """Every parameter by its dotted name."""
    values: dict[str, Any] = {}
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        if dataclasses.is_dataclass(value):
            values |= {f"{field.name}.{name}": inner for name, inner in flatten(value).items()}
        else:
            values[field.name] = list(value) if isinstance(value, tuple) else value
    return values


def updated(settings: Settings, values: Mapping[str, Any]) -> Settings:
    """A checked copy with these dotted names changed."""
    known = flatten(settings)
    for name in values:
        if name not in known:
            raise UserError(f"there is no parameter {name}: {suggest(name, known)}")
    changed: Settings = _replace(settings, values, prefix="")
    return changed


def _replace(settings: Any, values: Mapping[str, Any], prefix: str) -> Any:
    kinds = get_type_hints(type(settings))
    changes = {}
    for field in dataclasses.fields(settings):
        name, current = prefix + field.name, getattr(settings, field.name)
        if dataclasses.is_dataclass(current):
            changes[field.name] = _replace(current, values, prefix=f"{name}.")
        elif name in values:
            changes[field.name] = _convert(name, values[name], kinds[field.name])
    return dataclasses.replace(settings, **changes)


def _convert(name: str, value: Any, kind: Any) -> Any:
    if isinstance(kind, UnionType):
        return None if value is None else _convert(name, value, get_args(kind)[0])
    if get_origin(kind) is tuple:
        items = [value] if isinstance(value, str | int | float) else value or []
        return tuple(_convert(name, item, get_args(kind)[0]) for item in items)
    if kind is float and type(value) is int:
        return float(value)
    is_right = type(value) is kind and (kind is not float or math.isfinite(value))
    require(is_right, f"{name} must be {_KIND_NAMES[kind]}, not {value!r}")
    return value
