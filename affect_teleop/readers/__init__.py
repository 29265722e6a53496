"""Readers for the files that devices and their programs write."""
