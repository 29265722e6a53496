"""What the robot says aloud, and the story of a drive that is printed in the terminal."""
