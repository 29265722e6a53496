"""Names the columns of a Lab Streaming Layer stream from its description, live and in XDF files."""

from collections.abc import Callable, Sequence

_LABEL_TAGS = ("label", "name", "sensor")  # those of the standard, PolarBand2lsl and OpenSignals


def labels_and_units(
    stream_name: str, count: int, described: Sequence[Callable[[str], str]]
) -> list[tuple[str, str]]:
    """The label and unit of each of a stream's `count` columns, or "" where they are not known.

    `described` has a function for each column of the description, which gives the text of a tag.
    """
    columns = []
    for text_of in described:
        labels = filter(None, map(text_of, _LABEL_TAGS))
        columns.append((next(labels, ""), text_of("unit")))
    if stream_name == "OpenSignals" and len(columns) == count - 1:
        columns.insert(0, ("nSeq", ""))  # some versions do not describe their sample counter
    # With any other mismatch, nothing says which description belongs to which column.
    return columns if len(columns) == count else [("", "")] * count
