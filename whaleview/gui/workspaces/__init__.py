"""The arrangements of views that fill the window."""
