from affect_teleop.drives.filing import RecorderSettings as RecorderSettings  # MOVED
