# For `joy` as `ros2 run joy game_controller_node` publishes it. Pass config:=THIS_FILE, or copy
# these lines into your own parameter file. The controls are then the same on every gamepad.

/**/joystick:
  ros__parameters:
    joystick: topic
    layout: game_controller
