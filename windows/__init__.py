"""Building and testing whaleview for Windows, on Linux. None of this is part of the program."""
