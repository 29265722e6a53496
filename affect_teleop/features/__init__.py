"""Streaming detectors, signal quality and window statistics."""
