"""Recorded drives: filing them, reading them back, and what is made from them."""
