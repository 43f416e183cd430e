"""Each kind of target's predictions and their scores, in NumPy alone so that bundles can be scored."""
