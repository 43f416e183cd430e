family: mobilenet
name: mobilenetv2
pretrained: true
stages: [[1, 16, 1, 1], [6, 24, 2, 2], [6, 32, 3, 2], [6, 64, 4, 2], [6, 96, 3, 1], [6, 160, 3, 2], [6, 320, 1, 1]]
head_channels: 1280
frozen_stages: 0
dropout: 0.2
recipe:
  size: 224
  batch_size: 32
  epochs: 10
