defaults:
  - job
  - data: demo
  - preprocess: none
  - logger: wandb
  - _self_
  - model: frozen
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

data:
  size: auto

fold: null  # every one in turn
budget: null  # minutes

blend:
  class_balance: 0.5
  patch_head:
    width: 128
    batch_size: 32
    lr: 0.003
    weight_decay: 0.05
    dropout: 0.3
    smoothing: 0.1
