"""The page about one drive."""
