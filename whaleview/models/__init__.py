"""Classifiers, the engine beneath them, and their files."""
