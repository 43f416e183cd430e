# Two networks that learn apart, and whose logits are averaged.
defaults:
  - _self_
  - override /augment@_global_.augment: colour

family: ensemble
name: ensemble
pretrained: true
members:
  small:
    family: mobilenet
    name: mobilenetv2_pruned
    stages: [[1, 16, 1, 1], [6, 24, 2, 2], [6, 32, 3, 2], [6, 64, 4, 2], [6, 96, 3, 1]]
    frozen_stages: 4
    tuned: pointwise
    pooling: rms
  large:
    family: timm
    name: efficientnet_b0.ra_in1k
    frozen_stages: 4
    tuned: pointwise
    pooling: rms
views: 4
dropout: 0
recipe:
  size: 192
  batch_size: 16
  epochs: auto
  head_rate: 2.5
  precision: mixed
