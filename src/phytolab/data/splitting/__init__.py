"""Which photos train, validate and are held out: the protocols, the folds, and who is dropped."""
