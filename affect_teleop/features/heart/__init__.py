"""Detectors for the electrocardiogram and the impedance cardiogram."""
