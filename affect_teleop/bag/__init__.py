"""Reads and writes the folder of a recorded drive and the rosbag2 in it, without ROS."""
