"""A recorded drive's folder and its MCAP bag, read and written without ROS."""
