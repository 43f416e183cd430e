family: torchvision
name: shufflenet_v2_x1_0
pretrained: true
recipe:
  size: 224
  batch_size: 32
  epochs: 10
