"""Learners, smoothing, the model file and evaluation."""
