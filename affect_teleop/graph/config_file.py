"""Reads a ROS parameter file into parameters per node, refusing names that nothing would read."""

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


class _Entry(NamedTuple):
    section: str  # as written, such as /**/arbiter
    name: str
    value: Any

    @property
    def node(self) -> str:
        """The last part of the section: a node's name, or a wildcard."""
        return self.section.rpartition("/")[2]

    @property
    def path(self) -> str:
        """Unlike in ROS, a node's bare name counts in any namespace: the simulator's is /sim."""
        return self.section if "/" in self.section else f"/**/{self.section}"

    def is_for(self, namespace: str, node: str) -> bool:
        """As in ROS, `*` is one part of a name and `**` any number."""
        parts = {"*": r"/\w+", "**": r"(/\w+)*"}
        pattern = "".join(
            parts.get(part, f"/{re.escape(part)}") for part in self.path.strip("/").split("/")
        )
        return bool(re.fullmatch(pattern, f"{namespace.rstrip('/')}/{node}"))

    @property
    def narrowness(self) -> tuple[bool, float]:
        """Whether it names the node, and how much of the namespace it names."""
        *namespace, node = self.path.strip("/").split("/")
        is_exact = not any("*" in part for part in namespace) and node != "**"
        named = sum({"**": 0.0, "*": 0.5}.get(part, 1.0) for part in namespace)
        return "*" not in node, math.inf if is_exact else named

    def outranks(self, other: "_Entry") -> bool:
        ours, theirs = self.narrowness, other.narrowness
        return ours != theirs and ours[0] >= theirs[0] and ours[1] >= theirs[1]


class ConfigFile:
    """`defaults` are the settings of each of our nodes."""

    def __init__(self, path: Path, defaults: Mapping[str, Any]) -> None:
        require(path.is_file(), f"there is no parameter file {path}")
        self._path = path
        self._known = {node: {*flatten(each), *ROS_PARAMETERS} for node, each in defaults.items()}
        try:
            leaves = list(_leaves(yaml.load(path.read_bytes(), _PairLoader) or _Pairs(), ()))
        except (yaml.YAMLError, RecursionError) as error:
            raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
        self._entries = [self._entry(keys, value) for keys, value in leaves if value is not None]

    def parameters(self, namespace: str) -> dict[str, dict[str, Any]]:
        """What the file gives each node of a run in this namespace."""
        rivals: dict[tuple[str, str], list[_Entry]] = defaultdict(list)
        for entry in self._entries:
            nodes = [node for node in self._known if entry.is_for(namespace, node)]
            if not nodes and entry.is_for(namespace, entry.node):
                remedy = suggest(entry.node, self._known)
                raise UserError(f"{self._path}: there is no node {entry.node}: {remedy}")
            owners = [node for node in nodes if entry.name in self._known[node]]
            if nodes and not owners:
                remedy = suggest(entry.name, {each for node in nodes for each in self._known[node]})
                raise UserError(
                    f"{self._path}: {entry.node} has no parameter {entry.name}: {remedy}"
                )
            for node in owners:
                rivals[node, entry.name].append(entry)
        parameters: dict[str, dict[str, Any]] = {node: {} for node in self._known}
        for (node, name), entries in rivals.items():
            first, *others = (it for it in entries if not any(by.outranks(it) for by in entries))
            for other in others:
                require(
                    other.value == first.value,
                    f"{self._path} gives {node} two values of {name}, under {first.section} and "
                    f"{other.section}: keep one",
                )
            parameters[node][name] = first.value
        return parameters

    def sections_for_others(self, namespace: str) -> list[str]:
        """Those that a run in this namespace passes over. They must not be all that there is."""
        is_ours = {
            entry.section: any(entry.is_for(namespace, node) for node in self._known)
            for entry in self._entries
        }
        require(
            any(is_ours.values()) or not is_ours,
            f"{self._path} is for {', '.join(is_ours)}, but this run's namespace is {namespace}: "
            "give that namespace:=NAME, or begin the sections with /**/",
        )
        return [section for section, applies in is_ours.items() if not applies]

    def _entry(self, keys: tuple[str, ...], value: Any) -> _Entry:
        require(
            _PARAMETERS in keys[1:-1],
            f"{self._path}: put {'.'.join(keys) or 'parameters'} under a node's name and "
            f"{_PARAMETERS}",
        )
        split = keys.index(_PARAMETERS)
        section = re.sub("/+", "/", "/".join(keys[:split]))
        return _Entry(section, ".".join(keys[split + 1 :]), value)


class _Pairs(list[tuple[Any, Any]]):
    """A YAML mapping with every repeat of a key, of which a dictionary would keep only the last."""


class _PairLoader(yaml.SafeLoader):
    def construct_pairs_in_full(self, node: yaml.MappingNode) -> Iterator[_Pairs]:
        pairs = _Pairs()
        yield pairs
        own = [pair for pair in node.value if pair[0].tag != "tag:yaml.org,2002:merge"]
        self.flatten_mapping(node)
        # What `<<` merges in gives way to the mapping's own keys.
        own_keys = [key.value for key, _ in own]
        node.value = [pair for pair in node.value if pair[0].value not in own_keys] + own
        pairs.extend(self.construct_pairs(node))


_PairLoader.add_constructor("tag:yaml.org,2002:map", _PairLoader.construct_pairs_in_full)


def _leaves(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    require(len(keys) <= _MAX_DEPTH, f"the parameter file nests deeper than {_MAX_DEPTH} levels")
    if isinstance(value, _Pairs):
        for key, inner in value:
            yield from _leaves(inner, (*keys, str(key)))
    else:
        yield keys, value
