"""The columns of a Lab Streaming Layer stream, from its description: live, and in XDF files."""

from collections.abc import Callable, Sequence

_LABEL_TAGS = ("label", "name", "sensor")  # the standard's, PolarBand2lsl's and OpenSignals'


def labels_and_units(
    stream_name: str, count: int, described: Sequence[Callable[[str], str]]
) -> list[tuple[str, str]]:
    """One pair for each of `count` columns. Each of `described` gives the text under a tag."""
    columns = [(next(filter(None, map(text, _LABEL_TAGS)), ""), text("unit")) for text in described]
    if stream_name == "OpenSignals" and len(columns) == count - 1:
        columns.insert(0, ("nSeq", ""))  # some versions do not describe their sample counter
    # With any other mismatch, nothing says which description belongs to which column.
    return columns if len(columns) == count else [("", "")] * count
