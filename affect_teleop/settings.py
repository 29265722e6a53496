"""Settings: frozen dataclasses whose fields carry their own help, bounds and choices.

A setting is declared once, and everything else is made from that declaration: the ROS parameter
and its descriptor, the launch argument, the command's option and `config/teleop.yaml`::

    @dataclass(frozen=True)
    class WheelSettings(Settings):
        track_m: float = setting(0.36, "distance between the wheels", bounds=(0.05, 2.0))

A field is a bool, int, float or str, or a tuple of one of those. A field that has no safe default
may also be None, which ROS calls "not set". A field that holds another `Settings` is a section,
whose settings have dotted names such as `phrases.forward`.
"""

import dataclasses
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_origin, get_type_hints

from affect_teleop.errors import UserError, suggest
from affect_teleop.json_data import WrongData, from_json

Value = TypeVar("Value")
AnySettings = TypeVar("AnySettings", bound="Settings")

_METADATA_KEY = "setting"


@dataclass(frozen=True)
class Description:
    """What `setting` was told about a field."""

    help: str = ""
    bounds: tuple[float, float] | None = None
    unset: Any = None
    choices: tuple[Any, ...] = ()
    metavar: str = ""
    is_launch_argument: bool = False
    is_set_by_launcher: bool = False


def setting(
    default: Value,
    help: str,
    *,
    bounds: tuple[float, float] | None = None,
    unset: Any = None,
    choices: Iterable[Any] = (),
    metavar: str = "",
    is_launch_argument: bool = False,
    is_set_by_launcher: bool = False,
) -> Value:
    """Declare a field of a `Settings` class.

    Parameters
    ----------
    default
        The value that applies unless the user gives another.
    help
        What it means, as one phrase without a full stop.
    bounds
        The lowest and highest value allowed. For a tuple they apply to each item.
    unset
        A value outside the bounds or choices that is allowed because it means "not given".
    choices
        The values allowed. For a tuple they apply to each item.
    metavar
        What stands for the value in a command's help, such as ``HZ``.
    is_launch_argument
        Whether `name:=value` on a launch's command line sets it.
    is_set_by_launcher
        Whether the launcher always fills it in. It is then left out of `config/teleop.yaml`.
    """
    description = Description(
        help, bounds, unset, tuple(choices), metavar, is_launch_argument, is_set_by_launcher
    )
    return dataclasses.field(default=default, metadata={_METADATA_KEY: description})


class WrongSetting(UserError):  # noqa: N818
    """An error whose message begins with a setting's name, so a section can add its prefix."""


@dataclass(frozen=True)
class Settings:
    """Base of all settings. An instance has been checked, so it is always valid.

    A field may also hold a dictionary of `Settings`, as `plugins.default_settings` gives. Each is
    then a section that is named after its key.
    """

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            check_value(field.name, getattr(self, field.name), _description_of(field))
        self.check()

    def check(self) -> None:
        """Override this to raise a `UserError` for what bounds and choices cannot express."""


def _description_of(field: dataclasses.Field[Any]) -> Description:
    description: Description = field.metadata.get(_METADATA_KEY, Description())
    return description


def check_value(name: str, value: Any, description: Description) -> None:
    """Raise `WrongSetting` if a value, or an item of it, is outside the bounds or choices."""
    if isinstance(value, tuple | list):
        for item in value:
            check_value(name, item, description)
        return
    if value is None or value == description.unset:
        return
    if description.choices and value not in description.choices:
        remedy = suggest(str(value), map(str, description.choices))
        raise WrongSetting(f"{name} cannot be {value!r}: {remedy}")
    if description.bounds and not description.bounds[0] <= value <= description.bounds[1]:
        raise WrongSetting(f"{name} must be {describe_bounds(description.bounds)}, not {value:g}")


def describe_bounds(bounds: tuple[float, float]) -> str:
    """The bounds in words, such as "from 0.1 to 2"."""
    lowest, highest = (f"{bound:.10g}" for bound in bounds)
    return f"{lowest} or more" if math.isinf(bounds[1]) else f"from {lowest} to {highest}"


@dataclass(frozen=True)
class Entry:
    """One setting of a `Settings` object."""

    name: str  # with the prefix of its section
    value: Any
    kind: Any  # the field's type
    description: Description


def entries(settings: Any, prefix: str = "") -> Iterator[Entry]:
    """Every setting, those of the sections included."""
    kinds = get_type_hints(type(settings))
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        if dataclasses.is_dataclass(value):
            yield from entries(value, f"{prefix}{field.name}.")
        elif isinstance(value, dict):
            for name, section in value.items():
                yield from entries(section, f"{prefix}{name}.")
        else:
            yield Entry(prefix + field.name, value, kinds[field.name], _description_of(field))


def declared_entries(kind: type[Settings]) -> Iterator[Entry]:
    """A class's own settings at their defaults. No section is built, so no plug-in is loaded."""
    kinds = get_type_hints(kind)
    for field in dataclasses.fields(kind):
        if _METADATA_KEY in field.metadata:
            yield Entry(field.name, field.default, kinds[field.name], _description_of(field))


def flatten(settings: Any) -> dict[str, Any]:
    """Every value by its dotted name. Tuples become lists, as ROS and JSON want them."""
    return {
        entry.name: list(entry.value) if isinstance(entry.value, tuple) else entry.value
        for entry in entries(settings)
    }


def updated(settings: Value, values: Mapping[str, Any]) -> Value:
    """A checked copy in which the settings with these dotted names are changed."""
    kinds = {entry.name: entry.kind for entry in entries(settings)}
    for name in values:
        if name not in kinds:
            raise UserError(f"there is no parameter {name}: {suggest(name, kinds)}")
    converted = {name: _convert(name, value, kinds[name]) for name, value in values.items()}
    changed: Value = _replace(settings, converted, prefix="")
    return changed


def _convert(name: str, value: Any, kind: Any) -> Any:
    if get_origin(kind) is tuple:
        # YAML lets users write one item without brackets, and ROS gives arrays.
        value = [value] if isinstance(value, str | int | float) else list(value or [])
    try:
        converted = from_json(kind, value)
    except WrongData as error:
        raise UserError(f"{name} {error.problem}") from None
    for item in converted if isinstance(converted, tuple) else [converted]:
        if isinstance(item, float) and not math.isfinite(item):
            raise UserError(f"{name} must be a finite number, not {item}")
    return converted


def _replace(settings: Any, values: Mapping[str, Any], prefix: str) -> Any:
    changes = {}
    for field in dataclasses.fields(settings):
        name, current = prefix + field.name, getattr(settings, field.name)
        if dataclasses.is_dataclass(current):
            changes[field.name] = _replace(current, values, f"{name}.")
        elif isinstance(current, dict):
            changes[field.name] = {
                key: _replace(section, values, f"{prefix}{key}.")
                for key, section in current.items()
            }
        elif name in values:
            changes[field.name] = values[name]
    try:
        return dataclasses.replace(settings, **changes)
    except WrongSetting as error:
        raise WrongSetting(f"{prefix}{error}") from None


_TRUTH_WORDS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def parse_text(entry: Entry, text: str) -> Any:
    """The value that a user typed for this setting. Commas separate the items of a tuple."""
    if get_origin(entry.kind) is tuple:
        item = dataclasses.replace(entry, kind=entry.kind.__args__[0])
        return [parse_text(item, part) for part in text.split(",")]
    kind = getattr(entry.kind, "__args__", [entry.kind])[0]  # `float` for `float | None`
    text = text.strip()
    if kind is str:
        return text.lower() if entry.description.choices else text
    try:
        value = _TRUTH_WORDS[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        expected = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise UserError(f"{entry.name} must be {expected}, not {text!r}") from None
    return _convert(entry.name, value, kind)


def with_assignments(settings: Value, assignments: Iterable[str]) -> Value:
    """A checked copy with changes that are typed as `NAME=VALUE`, as after `--set`."""
    known = {entry.name: entry for entry in entries(settings)}
    values = {}
    for assignment in assignments:
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not text:
            raise UserError(f"{assignment} is incomplete: write NAME=VALUE")
        values[name] = parse_text(known[name], text) if name in known else text
    return updated(settings, values)


# A message that tells the user to change a setting must spell it as they would type it, and that
# depends on how the program was started. The entry point chooses, and the library calls `spell`.
Spelling = Literal["python", "option", "launch"]
_spelling: Spelling = "python"
# An option of these is given once for each item, so its name is singular.
_SINGULAR_OPTIONS = {"channels": "channel", "units": "unit", "reader_settings": "reader_setting"}


@contextmanager
def spelling(style: Spelling) -> Iterator[None]:
    """Within the block, `spell` writes settings in this style."""
    global _spelling
    before, _spelling = _spelling, style
    try:
        yield
    finally:
        _spelling = before


def spell(name: str, value: object = "", *, style: Spelling | None = None) -> str:
    """A setting as the user would give it: `--rate 100`, `rate:=100`, or `rate=100` in Python.

    Give `style` only where the remedy is for another command than the one that is running.
    """
    style = style or _spelling
    if style == "option":
        return f"--{_SINGULAR_OPTIONS.get(name, name).replace('_', '-')} {value}".rstrip()
    if value == "":
        return name
    return f"{name}:={value}" if style == "launch" else f"{name}={value}"
