"""Reads the files that devices and their programs write.

`read.read_recording` is the way in. It has `opening` find the reader for each file, and then
chooses our channels among the raw ones and converts them. `reader` is the interface that a reader
implements, and `formats` holds our own readers.
"""
