"""Where live samples come from: replay, the synthetic operator, LSL, topics or a serial line."""
