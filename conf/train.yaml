defaults:
  - job
  - data: demo
  - preprocess: none
  - augment: standard
  - loss: cross_entropy
  - optimizer: adamw
  - scheduler: onecycle
  - callbacks: none
  - logger: wandb
  - _self_
  - model: mobilenetv2_pruned
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

data:
  batch_size: ${model.recipe.batch_size}

trainer:
  max_epochs: ${model.recipe.epochs}
  auto_epochs: {scale: 275, least: 2, most: 30, up_to: 5000}  # `auto` is scale / √photos, within bounds
  head_rate: ${oc.select:model.recipe.head_rate,1}
  label_smoothing: 0.1
  class_balance: 0.5
  monitor: val_loss
  accelerator: auto
  devices: 1
  precision: ${oc.select:model.recipe.precision,auto}
  workers: null

# The length at which a sweep's pick is retrained, if the sweep's jobs were shorter.
full_epochs: ${model.recipe.epochs}

# How protocol=paper makes its copies. Paper A does not say; these were fixed before any run.
enlarge:
  flip: true
  rotation: 30
  zoom_in: 0.2
  zoom_out: 0.2
  brightness: 0.2
