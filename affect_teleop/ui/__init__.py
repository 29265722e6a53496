"""Drawing and input that the console and the calibration share."""
