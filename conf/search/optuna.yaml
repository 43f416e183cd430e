# Optuna proposes values for the swept keys, and each trial is scored on validation over the folds given.
trials: 20
startup: 5
prune: 0.25
parallel: null
seed: 0
