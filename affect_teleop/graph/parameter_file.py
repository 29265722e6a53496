"""Reads a ROS parameter file, and works out what it gives each of our nodes.

ROS itself ignores a mistyped name, and lets the last of two conflicting values win. A speed limit
must not be lost that way, so both are refused here.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from affect_teleop.errors import UserError, require, suggest
from affect_teleop.settings import flatten

_PARAMETERS = "ros__parameters"
_MAX_DEPTH = 10
# Every node has these, so `ros2 param dump` writes them.
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service")


class _Assignment(NamedTuple):
    """One value that the file gives to a parameter."""

    section: str  # as written, such as /**/arbiter
    name: str
    value: Any

    @property
    def node(self) -> str:
        """The last part of the section: a node's name, or a wildcard."""
        return self.section.rpartition("/")[2]

    @property
    def path(self) -> str:
        """The section as a pattern of full node names.

        Unlike in ROS, a node's bare name applies in any namespace. Otherwise a file written for the
        real robot would silently not apply on the simulator, whose namespace is /sim.
        """
        return self.section if "/" in self.section else f"/**/{self.section}"

    def is_for(self, namespace: str, node: str) -> bool:
        """Whether it applies to a node. As in ROS, `*` is one part of a name, `**` any number."""
        parts = {"*": r"/\w+", "**": r"(/\w+)*"}
        pattern = "".join(
            parts.get(part, f"/{re.escape(part)}") for part in self.path.strip("/").split("/")
        )
        return bool(re.fullmatch(pattern, f"{namespace.rstrip('/')}/{node}"))

    @property
    def narrowness(self) -> tuple[bool, float]:
        """How specific its section is: whether it names the node, and how much of the namespace."""
        *namespace, node = self.path.strip("/").split("/")
        is_exact = not any("*" in part for part in namespace) and node != "**"
        named = sum({"**": 0.0, "*": 0.5}.get(part, 1.0) for part in namespace)
        return "*" not in node, math.inf if is_exact else named

    def outranks(self, other: "_Assignment") -> bool:
        """Whether its section is more specific in one respect, and not less so in the other."""
        ours, theirs = self.narrowness, other.narrowness
        return ours != theirs and ours[0] >= theirs[0] and ours[1] >= theirs[1]


class ParameterFile:
    """A parsed parameter file. `defaults` holds the settings of each of our nodes, by its name."""

    def __init__(self, path: Path, defaults: Mapping[str, Any]) -> None:
        require(path.is_file(), f"there is no parameter file {path}")
        self._path = path
        self._known = {node: {*flatten(each), *ROS_PARAMETERS} for node, each in defaults.items()}
        try:
            leaves = list(_leaves(yaml.load(path.read_bytes(), _PairLoader) or _Pairs(), ()))
        except (yaml.YAMLError, RecursionError) as error:
            raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
        self._assignments = [
            self._assignment(keys, value) for keys, value in leaves if value is not None
        ]

    def parameters(self, namespace: str) -> dict[str, dict[str, Any]]:
        """What the file gives each node of a run in this namespace."""
        rivals: dict[tuple[str, str], list[_Assignment]] = defaultdict(list)
        for assignment in self._assignments:
            nodes = [node for node in self._known if assignment.is_for(namespace, node)]
            if not nodes and assignment.is_for(namespace, assignment.node):
                remedy = suggest(assignment.node, self._known)
                raise UserError(f"{self._path}: there is no node {assignment.node}: {remedy}")
            owners = [node for node in nodes if assignment.name in self._known[node]]
            if nodes and not owners:
                remedy = suggest(
                    assignment.name, {each for node in nodes for each in self._known[node]}
                )
                raise UserError(
                    f"{self._path}: {assignment.node} has no parameter {assignment.name}: {remedy}"
                )
            for node in owners:
                rivals[node, assignment.name].append(assignment)
        parameters: dict[str, dict[str, Any]] = {node: {} for node in self._known}
        for (node, name), assignments in rivals.items():
            parameters[node][name] = self._most_specific_value(node, assignments)
        return parameters

    def _most_specific_value(self, node: str, assignments: list[_Assignment]) -> Any:
        first, *others = (
            assignment
            for assignment in assignments
            if not any(rival.outranks(assignment) for rival in assignments)
        )
        for other in others:
            require(
                other.value == first.value,
                f"{self._path} gives {node} two values of {first.name}, under {first.section} and "
                f"{other.section}: keep one",
            )
        return first.value

    def sections_for_others(self, namespace: str) -> list[str]:
        """The sections that do not apply in this namespace. It is an error if none does apply."""
        is_ours = {
            assignment.section: any(assignment.is_for(namespace, node) for node in self._known)
            for assignment in self._assignments
        }
        require(
            any(is_ours.values()) or not is_ours,
            f"{self._path} is for {', '.join(is_ours)}, but this run's namespace is {namespace}: "
            "give that namespace:=NAME, or begin the sections with /**/",
        )
        return [section for section, applies in is_ours.items() if not applies]

    def _assignment(self, keys: tuple[str, ...], value: Any) -> _Assignment:
        require(
            _PARAMETERS in keys[1:-1],
            f"{self._path}: put {'.'.join(keys) or 'parameters'} under a node's name and "
            f"{_PARAMETERS}",
        )
        split = keys.index(_PARAMETERS)
        section = re.sub("/+", "/", "/".join(keys[:split]))
        return _Assignment(section, ".".join(keys[split + 1 :]), value)


class _Pairs(list[tuple[Any, Any]]):
    """A YAML mapping with every repeat of a key, of which a dictionary would keep only the last."""


class _PairLoader(yaml.SafeLoader):
    """Loads each mapping as `_Pairs`."""

    def construct_pairs_in_full(self, node: yaml.MappingNode) -> Iterator[_Pairs]:
        pairs = _Pairs()
        yield pairs  # PyYAML takes the empty object first, so that an alias can refer to it
        own = [pair for pair in node.value if pair[0].tag != "tag:yaml.org,2002:merge"]
        self.flatten_mapping(node)
        # What `<<` merges in gives way to the mapping's own keys.
        own_keys = [key.value for key, _ in own]
        node.value = [pair for pair in node.value if pair[0].value not in own_keys] + own
        pairs.extend(self.construct_pairs(node))


_PairLoader.add_constructor("tag:yaml.org,2002:map", _PairLoader.construct_pairs_in_full)


def _leaves(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value that is not a mapping, with the keys that lead to it."""
    require(len(keys) <= _MAX_DEPTH, f"the parameter file nests deeper than {_MAX_DEPTH} levels")
    if isinstance(value, _Pairs):
        for key, inner in value:
            yield from _leaves(inner, (*keys, str(key)))
    else:
        yield keys, value
