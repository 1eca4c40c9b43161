"""Measuring models and reviewers: accuracy, the audit, suspect labels and agreement."""
