"""The one order of axes and buttons in which every known gamepad is read.

It is that of a wired Xbox pad behind ROS's `joy_node`. Controls have the names that SDL's
game-controller mappings give them.
"""

from collections.abc import Sequence

BUTTON_NAMES = (
    *("a", "b", "x", "y", "leftshoulder", "rightshoulder"),
    *("back", "start", "guide", "leftstick", "rightstick"),
)
# Each of the last two axes is a pair of D-pad buttons, named here for its positive end.
AXIS_NAMES = (
    *("leftx", "lefty", "lefttrigger", "rightx", "righty", "righttrigger"),
    *("dpleft", "dpup"),
)
SDL_AXIS_COUNT = 6
SDL_BUTTON_COUNT = 15  # up to the D-pad; SDL numbers paddles and the touchpad after it


def from_sdl_order(axes: Sequence[float], buttons: Sequence[int]) -> tuple[list[float], list[int]]:
    """Takes a pad as `game_controller_node` publishes it: in SDL's order, with axes negated."""
    left_x, left_y, right_x, right_y, left_trigger, right_trigger = axes
    a, b, x, y, back, guide, start, left_stick, right_stick = buttons[:9]
    left_shoulder, right_shoulder, up, down, left, right = buttons[9:SDL_BUTTON_COUNT]
    # A pulled trigger goes from 0 to -1 there, and from +1 to -1 here.
    left_side = [left_x, left_y, 1 + 2 * left_trigger]
    right_side = [right_x, right_y, 1 + 2 * right_trigger]
    return (
        [*left_side, *right_side, left - right, up - down],
        [a, b, x, y, left_shoulder, right_shoulder, back, start, guide, left_stick, right_stick],
    )
