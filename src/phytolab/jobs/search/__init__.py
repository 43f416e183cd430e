"""`search=optuna`: proposing trials, running them fold by fold, and pruning them."""
