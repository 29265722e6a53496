"""A study's folder and labels, and the calibration that teaches the system one person."""
