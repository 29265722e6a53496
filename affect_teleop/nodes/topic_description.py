"""What rosbag2 stores about a topic: its type's definition, and what its publishers offer."""

from importlib import import_module
from typing import Any

import yaml
from rosidl_parser import definition

from affect_teleop.signals.bag.contents import Topic

_SEPARATOR = "=" * 80
_MSG_NAMES = {"boolean": "bool", "octet": "byte", "float": "float32", "double": "float64"}


def describe_topic(node: Any, role: str, kind: Any) -> Topic:
    name, package = node.resolve_topic_name(role), kind.__module__.partition(".")[0]
    type_name = f"{package}/msg/{kind.__name__}"
    ends = [end for end in node.get_publishers_info_by_topic(name) if end.topic_type == type_name]
    return Topic(
        name,
        type_name,
        message_definition(kind),
        type_hash=str(ends[0].topic_type_hash) if ends else "",
        offered_qos=yaml.safe_dump([_offer(end.qos_profile) for end in ends]) if ends else "",
    )


def message_definition(kind: Any) -> str:
    """From the class itself, since not every installation of ROS has the .msg files."""
    used: dict[str, str] = {}
    own = _fields(kind, used)
    return own + "".join(f"{_SEPARATOR}\nMSG: {name}\n{text}" for name, text in used.items())


def _fields(kind: Any, used: dict[str, str]) -> str:
    slots = zip(kind.get_fields_and_field_types(), kind.SLOT_TYPES, strict=True)
    return "".join(f"{_spelled(slot, used)} {name}\n" for name, slot in slots)


def _spelled(slot: Any, used: dict[str, str]) -> str:
    if isinstance(slot, definition.Array):
        return f"{_spelled(slot.value_type, used)}[{slot.size}]"
    if isinstance(slot, definition.AbstractSequence):
        bound = f"<={slot.maximum_size}" if isinstance(slot, definition.BoundedSequence) else ""
        return f"{_spelled(slot.value_type, used)}[{bound}]"
    if isinstance(slot, definition.AbstractString):
        return "string"
    if isinstance(slot, definition.NamespacedType):
        package, *_ = slot.namespaces
        name = f"{package}/{slot.name}"
        if name not in used:
            used[name] = _fields(getattr(import_module(f"{package}.msg"), slot.name), used)
        return name
    return _MSG_NAMES.get(slot.typename, str(slot.typename))


def _offer(profile: Any) -> dict[str, Any]:
    offer: dict[str, Any] = {
        name: int(getattr(profile, name))
        for name in ("history", "depth", "reliability", "durability", "liveliness")
    }
    for name in ("deadline", "lifespan", "liveliness_lease_duration"):
        seconds, nanoseconds = divmod(getattr(profile, name).nanoseconds, 10**9)
        offer[name] = {"sec": seconds, "nsec": nanoseconds}
    return offer | {"avoid_ros_namespace_conventions": profile.avoid_ros_namespace_conventions}
