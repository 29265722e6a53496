"""Rani and Sarkar's pruned trees."""
