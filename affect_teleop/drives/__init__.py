"""Recorded drives: their trials, tables, exports and report."""
