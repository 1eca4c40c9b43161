"""The window. Its views draw the open `Session`, and pass the user's input to it."""
