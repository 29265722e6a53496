"""rclpy shells: parameters in, messages out. No other package imports rclpy."""
