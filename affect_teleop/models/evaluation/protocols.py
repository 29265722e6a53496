"""What is left out at a time. Light, so that the command line can list it at once."""

# The fields that the epochs of one fold have in common.
PROTOCOLS = {"person": ("person",), "day": ("person", "day"), "epoch": ("person", "row")}
TRANSFER = "transfer"  # training on one labels file, and testing on another
