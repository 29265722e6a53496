"""Where samples come from while the robot runs: sensors, a replay or a synthetic operator."""
