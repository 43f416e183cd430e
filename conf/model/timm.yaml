# Any model of timm, by model.name.
family: timm
name: efficientnet_b0.ra_in1k
pretrained: true
frozen_stages: 0
dropout: 0
recipe:
  size: 224
  batch_size: 32
  epochs: 10
