"""Signal processing on arrays. Nothing here reads or writes a file."""
