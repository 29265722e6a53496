"""Channels and units, file readers, replay, live sources and the synthetic operator."""
