# Every parameter at its default. Copy the file, keep what you change, and pass config:=FILE.
# A launch argument may be written here too, under a node that uses it (the bridge's `port`, say);
# the command line wins, and only it can give network:=lan. Unknown names and unsafe values are
# refused before anything starts. A section like /small/arbiter is for that namespace alone.

/**/arbiter:
  ros__parameters:
    max_linear_mps: 0.5           # full stick; the joystick and the bridge take these two from here
    max_angular_radps: 1.0

    low_below: 3.5                # engagement under this is low
    high_from: 6.5
    rise_margin: 0.3              # a rise must clear a limit by this much,
    rise_hold_s: 2.0              # for this long

    slow_share: 0.2               # of full speed, in `slow`
    slow_ramp_s: 2.5              # from full speed down to that
    stop_after_s: 10.0            # in `slow`; also what one acknowledgement buys
    lift_ramp_s: 1.0              # a lifted limit rises over this time

    caution_share: 0.5            # of full speed, while engagement is unknown or stress is high
    estimate_timeout_s: 3.0       # this much silence is unknown
    unknown_allowance_s: 30.0     # this much unknown is low
    stress_above: 0.8             # left as they are, these two give way to a model's own limits
    stress_below: 0.7
    stress_hold_s: 10.0           # beyond either, before anything changes

    command_timeout_s: 0.25       # a command this old or this late is zero
    gripper_run_s: 4.0            # the longest that one gripper command runs

    # Stopping distance = clearance + speed x reaction + speed² / (2 x braking), from the sensor.
    creep_mps: 0.05               # the limit inside it
    clearance_m: 0.25             # add the distance from your sensor to the robot's edge
    reaction_s: 0.5
    braking_mps2: 0.5
    half_width_m: 0.25            # of the lane that must be free
    # scan_yaw_deg: 0.0           # no default: where a scanner that /tf_static lacks faces,
    #                               counter-clockwise from ahead
    range_timeout_s: 1.0          # a sensor silent for this long limits its way to creeping
    range_sensors: []             # range, scan: nothing moves until these, and any you remap, are heard

    phrases:                      # changed ones need espeak-ng; empty text silences an announcement
      forward: Moving forward.
      backward: Backing up.
      left: Turning left.
      right: Turning right.
      halt: Standing still.
      open: Opening the gripper.
      close: Closing the gripper.
      raise_gripper: Raising the gripper.
      lower_gripper: Lowering the gripper.
      slow_low: Warning. Your engagement is low. I am slowing down.
      slow_unknown: Warning. I cannot read your signals. I will go slowly, and then stop.
      caution_unknown: I cannot read your signals. I am limiting my speed.
      caution_stress: Your stress is high. I am limiting my speed.
      stop_start: I am stopped. Centre the stick and press acknowledge to drive.
      stop_low: I stopped because your engagement is low. Centre the stick and press acknowledge.
      stop_unknown: I stopped because I cannot read your signals. Centre the stick and press acknowledge.
      stop_ended: I stopped because the recording has ended. Centre the stick and press acknowledge.
      stop_emergency: Emergency stop. Release it, then hold acknowledge to reset.

/**/joystick:
  ros__parameters:
    device_name: ""               # part of the gamepad's name; empty takes the first
    # deadzone: 0.24              # unless stated, 0.24 for a stick and 0.05 for a program on joy
    layout: auto                  # whose indices these are: auto, game_controller or raw
    # An Xbox pad's indices in sensor_msgs/Joy, which serve every pad that SDL knows.
    axis_linear: 1
    axis_angular: 0
    axis_lift: 7                  # -1: none
    invert_linear: false
    invert_angular: false
    trigger_axes: []              # those of the axes above that are triggers, and rest at +1
    enable_button: 4              # the dead-man's switch
    acknowledge_button: 0         # held for 2 s, it resets an emergency stop
    estop_button: 1
    close_button: 2               # -1: none
    open_button: 3                # -1: none
    frozen_after_s: 20.0          # disarm a pushed gamepad on which nothing changes; 0: off
    joy_frozen_after_s: 0.0       # the same for `joy`, which a program may hold still on purpose

/**/bridge:
  ros__parameters:
    baud: 0                       # 0 tries the protocol's usual rates
    command_timeout_s: 0.25       # its own watchdog: the arbiter's timeout does not change it
    pioneer:
      subclass: ""                # the robot's model, if it does not name it rightly itself
      acceleration_mps2: 0.6
      deceleration_mps2: 1.0
      turn_acceleration_radps2: 3.0
    arduino:
      ticks_per_m: 0.0            # must be stated: encoder ticks per wheel turn / (pi x wheel diameter)
      track_m: 0.0                # must be stated: between the wheels
      servo: 0                    # the gripper's: 0, 1, or -1 for none
      open_deg: 30
      closed_deg: 150
      servo_degps: 90.0

/**/physiology:
  ros__parameters:
    seed: 0                       # which synthetic person
    silence_s: 1.5                # a live channel that is overdue by this long is stale

/**/engagement:
  ros__parameters:
    stale_after_s: 1.7            # an estimate that is overdue by this long is unknown

/**/console:
  ros__parameters:
    view: experimenter            # or participant, which hides the estimate and the condition
    width: 1280
    height: 800
    timeline_s: 120.0

/**/recorder:
  ros__parameters:
    skip_topics: []               # left out of the bag, such as simulator/markers

/**/trials:                       # for every trial, but for what a plan says
  ros__parameters:
    limit_s: 300.0                # of driving, which a rating pauses; 0: no limit
    questions: [engagement]       # and any of anxiety, boredom, frustration, anger
    rate_every_s: 0.0             # 0: only when the experimenter asks
    rate_at_end: false
    window_s: 180.0               # a rating labels at most this long before its prompt
