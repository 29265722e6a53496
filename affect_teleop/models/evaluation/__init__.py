"""Scores a method on people, days or epochs that it never saw."""
