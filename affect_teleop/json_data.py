"""Builds dataclasses from JSON or YAML data, checking each value against the field's type.

Status messages, stored files and settings are all read with `from_json`. To write a dataclass, use
`dataclasses.asdict` and `json.dumps`.
"""

import dataclasses
import functools
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

Value = TypeVar("Value")
_Converter = Callable[[Any], Any]

_TYPE_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a mapping",
}


class WrongData(ValueError):  # noqa: N818
    """Data that does not fit its type. `path` leads to the value at fault, as in `trials.2.id`."""

    def __init__(self, problem: str, path: str = "") -> None:
        super().__init__(f"{path or 'it'} {problem}")
        self.problem, self.path = problem, path

    def inside(self, key: object) -> "WrongData":
        """The same fault, as seen from the list, mapping or dataclass that holds the value."""
        return WrongData(self.problem, f"{key}.{self.path}".rstrip("."))


def from_json(kind: type[Value], data: Any, *, needs_all_fields: bool = False) -> Value:
    """Convert what `json.loads` gave to `kind`, or raise `WrongData`.

    `kind` may be built from dataclasses, bool, int, float, str, `Any`, `X | None`, `list[X]`,
    `tuple[X, ...]`, `tuple[X, Y]` and `dict[str, X]`. Keys that a dataclass does not have are
    ignored. A missing field takes its default, unless `needs_all_fields` is set.
    """
    converted: Value = _converter(kind, needs_all_fields)(data)  # type: ignore[arg-type]
    return converted


# Types are analysed only once, because each joystick command is read with one of these.
@functools.cache
def _converter(kind: Any, needs_all_fields: bool) -> _Converter:
    if kind is Any:
        return lambda data: data
    if dataclasses.is_dataclass(kind):
        return _dataclass_converter(kind, needs_all_fields)
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is None:
        return functools.partial(_checked, kind)
    parts = [
        _converter(part, needs_all_fields) for part in arguments if part not in (NoneType, ...)
    ]
    if origin is UnionType and len(parts) == 1:
        return lambda data: None if data is None else parts[0](data)
    if origin is dict:
        return lambda data: {
            key: _convert_item(key, parts[1], item) for key, item in _checked(dict, data).items()
        }
    if origin is list or (origin is tuple and ... in arguments):
        return lambda data: origin(
            _convert_item(place, parts[0], item) for place, item in enumerate(_checked(list, data))
        )
    if origin is tuple:
        return functools.partial(_convert_fixed_tuple, parts)
    raise TypeError(f"{kind} cannot be read from JSON")


def _dataclass_converter(kind: Any, needs_all_fields: bool) -> _Converter:
    types = get_type_hints(kind)
    fields = [field for field in dataclasses.fields(kind) if field.init]
    converters = {field.name: _converter(types[field.name], needs_all_fields) for field in fields}
    needed = {field.name for field in fields if needs_all_fields or not _has_default(field)}

    def convert(data: Any) -> Any:
        if missing := needed - _checked(dict, data).keys():
            raise WrongData("is missing", min(missing))
        values = {
            name: _convert_item(name, converter, data[name])
            for name, converter in converters.items()
            if name in data
        }
        return kind(**values)

    return convert


def _has_default(field: dataclasses.Field[Any]) -> bool:
    missing = dataclasses.MISSING
    return field.default is not missing or field.default_factory is not missing


def _convert_fixed_tuple(parts: list[_Converter], data: Any) -> tuple[Any, ...]:
    if len(_checked(list, data)) != len(parts):
        raise WrongData(f"must have {len(parts)} items, not {len(data)}")
    return tuple(_convert_item(place, parts[place], item) for place, item in enumerate(data))


def _convert_item(key: object, converter: _Converter, data: Any) -> Any:
    try:
        return converter(data)
    except WrongData as error:
        raise error.inside(key) from None


def _checked(kind: Any, data: Any) -> Any:
    # Exact types are compared because Python counts `True` as a whole number.
    if type(data) is kind or (kind is list and type(data) is tuple):
        return data
    if kind is float and type(data) is int and abs(data) < 1e308:
        return float(data)
    raise WrongData(f"must be {_TYPE_NAMES[kind]}, not {data!r:.60}")
