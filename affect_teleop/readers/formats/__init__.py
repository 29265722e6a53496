"""Our own readers, one to a module. They are registered as entry points, as any other reader is.

All of them are imported whenever a recording is opened, so each imports its format's library only
in `read`.
"""
