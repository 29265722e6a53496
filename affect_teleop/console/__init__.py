"""The window of the operator and the experimenter, without ROS.

`state` holds what has been heard, and `wording` says what that means. `panels`, `timeline_view` and
`world_view` draw it. `interaction` reads the user's input, and `app` joins them all.
"""
