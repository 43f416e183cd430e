# Event files in the run's folder, for `tensorboard --logdir runs`.
name: tensorboard
