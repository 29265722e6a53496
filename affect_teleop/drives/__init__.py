"""Recorded drives: where they are filed, their trials, and their tables, exports and report."""
