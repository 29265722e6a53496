"""The operator's and the experimenter's window."""
