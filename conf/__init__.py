"""The defaults of every setting, as Hydra config groups."""
