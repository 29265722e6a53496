"""The world, and robot emulators behind a pseudo-terminal."""
