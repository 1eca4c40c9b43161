"""Charts as plain data, which the window draws with Qt and everything else with matplotlib."""
