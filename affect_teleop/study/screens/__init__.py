"""What the person sees during calibration, one module a screen."""
