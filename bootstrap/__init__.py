"""What run.py does before whaleview can run. It starts with only the standard library."""
