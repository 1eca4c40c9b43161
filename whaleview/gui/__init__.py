"""The window. Each view is one file, and views meet only at the `Desk`."""
