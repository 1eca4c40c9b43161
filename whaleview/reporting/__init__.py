"""Reporting the results of a review: daily presence and exports."""
