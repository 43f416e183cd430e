defaults:
  - job
  - data: demo
  - preprocess: none
  - logger: wandb
  - augment@blend.tuned_head.augment: field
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
  tuned_head:
    network:
      family: mobilenet
      name: mobilenetv2_pruned
      stages: [[1, 16, 1, 1], [6, 24, 2, 2], [6, 32, 3, 2], [6, 64, 4, 2], [6, 96, 3, 1]]
      frozen_stages: 4
      tuned: pointwise
      pooling: rms
    batch_size: 16
    lr: 0.001
    head_rate: 5
    weight_decay: 0.01
    smoothing: 0.1
