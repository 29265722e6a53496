"""`inspect`: lists the channels of a recording."""

import argparse
import json

from affect_teleop.cli.recording_options import print_notes, read_options
from affect_teleop.readers.read import ChannelListing, inspect_recording
from affect_teleop.text_table import text_table

_FIELDS = ("name", "source", "rate_hz", "unit", "samples", "first", "mean")


def run(arguments: argparse.Namespace) -> None:
    """Print a table or JSON, and then the notes."""
    listings, notes = inspect_recording(arguments.recording, read_options(arguments))
    if arguments.json:
        channels = [{field: getattr(each, field) for field in _FIELDS} for each in listings]
        print(json.dumps({"channels": channels}, indent=2))
    else:
        print(_table(listings))
    print_notes(notes)


def _table(listings: list[ChannelListing]) -> str:
    rows = [["#", *_FIELDS, ""]]
    for number, listing in enumerate(listings, 1):
        cells = [_cell(getattr(listing, field)) for field in _FIELDS]
        remark = ", ".join(_cell(text) for text in (listing.alias, listing.part) if text)
        rows.append([str(number), *cells, remark])
    return text_table(rows)


def _cell(value: object) -> str:
    if value is None or value == "":
        return "-"
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)  # a label must not control the terminal
