"""The parts of the main window. Each draws the session and passes the user's input to it."""
