# @package _global_
# Several jobs at once on this machine. joblib gives each an equal share of the cores.
defaults:
  - override /hydra/launcher: joblib

hydra:
  launcher:
    n_jobs: 2
    batch_size: 1  # jobs that are skipped take no time, which would make joblib bundle the next ones
  job:
    env_set:
      TTY_COMPATIBLE: "0"  # progress bars would draw over each other
