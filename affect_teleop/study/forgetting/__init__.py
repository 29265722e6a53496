"""Finding and erasing all that a study keeps of one person."""
