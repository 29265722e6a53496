"""Calibration, trials, recorded drives and their reports."""
