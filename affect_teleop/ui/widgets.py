"""Small parts that screens are made of."""

# MOVED: these are about to be defined here.
from affect_teleop.ui.canvas import KeyHelp, badge, banner, card, key_help, meter
from affect_teleop.ui.canvas import clock as format_duration
from affect_teleop.ui.canvas import sentence as capitalised

__all__ = [
    "KeyHelp",
    "badge",
    "banner",
    "capitalised",
    "card",
    "format_duration",
    "key_help",
    "meter",
]
