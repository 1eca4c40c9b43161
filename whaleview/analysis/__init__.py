"""Whole jobs: importing, scoring, training, evaluating, scanning and exporting."""
