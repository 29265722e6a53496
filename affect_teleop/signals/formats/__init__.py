"""File readers. Each gives the channels as the file has them, in its own labels and units."""
