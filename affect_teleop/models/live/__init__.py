"""All that the engagement node does, without ROS."""
