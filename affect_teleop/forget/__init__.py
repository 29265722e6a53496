"""Finds and erases everything that a study keeps of one person.

`evidence` reads what a file's place and contents say about whose it is, `search` decides for each
file whether it is erased, passed over or named to the user, and `erasing` carries that out.
Throughout the package, a person goes by the `id_key` of their ID.
"""
