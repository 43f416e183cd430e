early_stopping:
  _target_: pytorch_lightning.callbacks.EarlyStopping
  monitor: val_loss
  mode: min  # max for any other score
  patience: 3
  min_delta: 0
