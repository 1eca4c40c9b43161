"""What the window does, without Qt.

`SessionManager` holds the open `Session`, and a session holds one store. Views call the methods
of a session's parts, and redraw when those parts emit their signals.
"""
