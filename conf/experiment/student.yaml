# @package _global_
# What `export --small` trains. Under `train` it learns from the labels alone.
defaults:
  - override /model: mobilenetv2_pruned
  - override /augment: field

model:
  stages: [[1, 16, 1, 1], [6, 24, 2, 2], [6, 32, 3, 2], [6, 64, 4, 2], [6, 96, 3, 1], [6, 160, 3, 2]]
  head_channels: 512  # with all 960, the bundle would pass 2 MB

optimizer:
  lr: 0.0005

trainer:
  auto_epochs: {scale: 540}
  head_rate: 10
