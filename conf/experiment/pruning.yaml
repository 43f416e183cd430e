# @package _global_
# A pruning search over t, c, n and s that keeps ImageNet's weights. The sixth table is the default model's.
defaults:
  - override /model: mobilenetv2_pruned
  - override /augment: standard

# One recipe for every table: a pruned stage must relearn its batch norm, and at a higher rate.
model:
  tuned: all
  pooling: own
  views: 1
  recipe: {head_rate: 1, precision: auto, rates: {adamw: 0.005, adam: 0.005}}
trainer:
  max_epochs: 10

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.stages: >-
        [[1,16,1,1],[6,24,2,2],[6,32,3,2]],
        [[1,16,1,1],[6,24,2,2],[6,32,3,2],[6,64,2,2]],
        [[1,16,1,1],[6,24,2,2],[6,32,3,2],[6,64,4,2]],
        [[1,16,1,1],[6,24,2,2],[6,32,3,2],[6,64,4,2],[6,96,1,1]],
        [[1,16,1,1],[6,24,2,2],[6,32,3,2],[6,64,4,2],[6,96,2,1]],
        [[1,16,1,1],[6,24,2,2],[6,32,3,2],[6,64,4,2],[6,96,3,1]],
        [[1,16,1,1],[6,24,2,2],[6,32,3,2],[6,64,4,2],[3,96,3,1]],
        [[1,16,1,1],[6,24,2,2],[6,32,3,2],[6,64,4,2],[6,72,3,1]],
        [[1,16,1,1],[6,24,2,2],[6,32,3,2],[6,64,4,2],[3,48,2,1]],
        [[1,16,1,1],[6,24,2,2],[6,32,3,2],[6,64,4,2],[6,96,3,2]],
        [[1,16,1,1],[6,24,2,2],[6,32,3,2],[6,64,4,2],[6,96,3,1],[6,160,1,2]],
        [[1,16,1,1],[6,24,2,2],[6,32,3,2],[6,64,4,2],[6,96,3,1],[6,160,3,2]]
