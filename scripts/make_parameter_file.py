"""Writes config/teleop.yaml from the nodes' settings. Run it after you change one of those."""

import json
import textwrap
from pathlib import Path

from affect_teleop.graph.arguments import ARGUMENTS
from affect_teleop.graph.configuration import DEFAULTS, FROM_ARBITER
from affect_teleop.settings import describe_bounds, entries, flatten

HEADER = """\
# Every parameter at its default. Copy this file, keep only what you change, and pass config:=FILE.
#
# A launch argument may be written here too, under a node that uses it, such as the bridge's `port`.
# The command line wins, and only it can give network:=lan. Unknown names and unsafe values are
# refused before anything starts. A section like /small/arbiter applies in that namespace alone.
#
# The other nodes take the top speeds, the levels and the phrases from the arbiter's section.
# This file is written by scripts/make_parameter_file.py.
"""
INDENT = " " * 4


def belongs_in_file(node, entry):
    is_inherited = entry.name.startswith(FROM_ARBITER.get(node, ()))
    return not (entry.name in ARGUMENTS or entry.description.is_set_by_launcher or is_inherited)


def entry_lines(entry, value):
    about = entry.description
    comment = about.help
    if about.bounds:
        comment += f" ({describe_bounds(about.bounds)})"
    if about.choices:
        comment += f" ({', '.join(map(str, about.choices))})"
    lines = textwrap.wrap(comment, 96, initial_indent="# ", subsequent_indent="# ")
    assignment = f"{entry.name}: {json.dumps(value, ensure_ascii=False)}"
    # ROS can read neither a null nor an empty list, so such a parameter is left commented out.
    lines.append(f"# {entry.name}:" if value in (None, []) else assignment)
    return [INDENT + line for line in lines]


def parameter_file_text():
    sections = [HEADER]
    for node, settings in DEFAULTS.items():
        values = flatten(settings)
        lines = [
            line
            for entry in entries(settings)
            if belongs_in_file(node, entry)
            for line in entry_lines(entry, values[entry.name])
        ]
        if any(not line.lstrip().startswith("#") for line in lines):
            sections.append("\n".join([f"/**/{node}:", "  ros__parameters:", *lines, ""]))
        elif lines:
            lines = [f"/**/{node}:", "  ros__parameters:", *lines]
            sections.append("".join(f"# {line}\n" for line in lines))
    return "\n".join(sections)


if __name__ == "__main__":
    (Path(__file__).parents[1] / "config" / "teleop.yaml").write_text(parameter_file_text())
