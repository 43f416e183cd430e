# Paper A's pruning, applied to ImageNet weights: MobileNetV2 cut after its 96-channel stage.
defaults:
  - _self_
  - override /augment@_global_.augment: colour

family: mobilenet
name: mobilenetv2_pruned
pretrained: true
stages: [[1, 16, 1, 1], [6, 24, 2, 2], [6, 32, 3, 2], [6, 64, 4, 2], [6, 96, 3, 1]]
head_channels: null  # the expansion of the block that came next
frozen_stages: 4
tuned: pointwise
pooling: rms
views: 2
dropout: 0
recipe:
  size: 192
  batch_size: 16
  epochs: auto
  head_rate: 5
  precision: mixed
