"""The panels that dock beneath the clip. Each is built when it is first asked for."""
