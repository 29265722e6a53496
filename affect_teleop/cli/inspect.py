"""`inspect`: the channels of a recording."""

import argparse
import json
from dataclasses import asdict
from typing import TYPE_CHECKING

from affect_teleop.cli.recording_options import print_notes, read_options

if TYPE_CHECKING:
    from affect_teleop.readers.inspection import Listing

_FIELDS = ("name", "source", "rate_hz", "unit", "samples", "first", "mean")


def run(arguments: argparse.Namespace) -> None:
    from affect_teleop.readers.inspection import inspect_recording

    listings, notes = inspect_recording(arguments.recording, read_options(arguments))
    if arguments.json:
        channels = [{field: asdict(each)[field] for field in _FIELDS} for each in listings]
        print(json.dumps({"channels": channels}, indent=2))
    else:
        print(_table(listings))
    print_notes(notes)


def _table(listings: "list[Listing]") -> str:
    rows = [["#", *_FIELDS, ""]]
    for number, listing in enumerate(listings, 1):
        cells = [_cell(getattr(listing, field)) for field in _FIELDS]
        remark = ", ".join(map(_cell, filter(None, (listing.alias, listing.origin))))
        rows.append([str(number), *cells, remark])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cell(value: object) -> str:
    if value is None or value == "":
        return "-"
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)  # a label must not steer the terminal
