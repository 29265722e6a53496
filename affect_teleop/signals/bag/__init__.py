"""A recorded drive on disk: a rosbag2 in MCAP, written and read without ROS."""
