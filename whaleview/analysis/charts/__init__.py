"""Figures as plain data. The window draws them live, and `paper` draws them for print."""
