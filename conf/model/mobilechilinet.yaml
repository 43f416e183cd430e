# Paper A's network. No ImageNet weights exist for it.
family: mobilenet
name: mobilechilinet
pretrained: false
stages: [[1, 24, 1, 1], [6, 32, 3, 2], [6, 96, 4, 2]]
head_channels: 1280
dropout: 0.2
recipe:
  size: 128
  batch_size: 64
  epochs: 50
