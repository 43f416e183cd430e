"""The Hydra entry points: from a command line to finished run folders."""
