"""Reads a ROS parameter file into parameters per node, refusing names that nothing would read."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from affect_teleop.errors import UserError
from affect_teleop.settings import flatten, require, suggest

_PARAMETERS = "ros__parameters"
_MAX_DEPTH = 10
# Every node has these, so `ros2 param dump` writes them.
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service")


def read_config(path: Path, defaults: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """A section is named for a node, in any namespace, or `/**` for each node that knows a name."""
    require(path.is_file(), f"there is no parameter file {path}")
    try:
        document = yaml.safe_load(path.read_bytes()) or {}
        entries = list(_leaves(document, ()))
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    known = {node: {*flatten(settings), *ROS_PARAMETERS} for node, settings in defaults.items()}
    parameters: dict[str, dict[str, Any]] = {node: {} for node in defaults}
    # Wildcards go first, so that a node's own section wins.
    for keys, value in sorted(entries, key=lambda entry: _section(entry[0]) in known):
        if value is None:
            continue
        require(
            _PARAMETERS in keys[1:-1],
            f"{path}: put {'.'.join(keys) or 'parameters'} under a node's name and {_PARAMETERS}",
        )
        section, name = _section(keys), ".".join(keys[keys.index(_PARAMETERS) + 1 :])
        nodes = list(known) if section in ("*", "**") else [section]
        if nodes[0] not in known:
            raise UserError(f"{path}: there is no node {section}: {suggest(section, known)}")
        owners = [node for node in nodes if name in known[node]]
        if not owners:
            remedy = suggest(name, {each for node in nodes for each in known[node]})
            raise UserError(f"{path}: {section} has no parameter {name}: {remedy}")
        for node in owners:
            parameters[node][name] = value
    return parameters


def _section(keys: tuple[str, ...]) -> str:
    names = keys[: keys.index(_PARAMETERS)] if _PARAMETERS in keys else keys
    return "/".join(names).rpartition("/")[2]


def _leaves(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    require(len(keys) <= _MAX_DEPTH, f"the parameter file nests deeper than {_MAX_DEPTH} levels")
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, (*keys, str(key)))
    else:
        yield keys, value
