"""What the window does, without Qt."""
