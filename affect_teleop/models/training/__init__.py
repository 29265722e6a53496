"""From labelled recordings to a fitted model, whatever the method."""
