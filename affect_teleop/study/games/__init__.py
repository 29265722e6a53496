"""The rules of the two calibration games, apart from their drawing."""
