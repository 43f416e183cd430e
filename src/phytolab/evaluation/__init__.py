"""Scores, calibration, verdicts and statistics."""
