"""What the robot says aloud, and the story that is printed in the terminal."""
