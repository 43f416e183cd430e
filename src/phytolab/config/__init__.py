"""Hydra: from a command line to typed settings, and a run's identity."""
