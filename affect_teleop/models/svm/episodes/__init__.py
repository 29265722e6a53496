"""From skin conductance to the features that the machines read."""
