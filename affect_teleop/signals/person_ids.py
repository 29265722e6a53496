"""When two IDs name one person."""


def person_key(person: str) -> str:
    """The same for `Ada` and `ada`, and for `01` and the `1` that a spreadsheet makes of it."""
    return person.casefold().lstrip("0")
