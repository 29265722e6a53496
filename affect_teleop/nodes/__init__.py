"""The ROS nodes. Each converts messages and calls the library. No other package imports rclpy."""
