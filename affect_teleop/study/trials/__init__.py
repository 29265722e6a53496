"""Trials, markers and rating prompts during a drive."""
