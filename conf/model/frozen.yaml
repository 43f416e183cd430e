# Two frozen backbones, read at several depths: what `fit` and `fuse features=depths` stand on.
family: ensemble
name: frozen
pretrained: true
members:
  tokens:
    family: timm
    name: vit_small_patch14_reg4_dinov2.lvd142m
    depths: [6, 9, 12]
  maps:
    family: timm
    name: efficientnet_b0.ra_in1k
    depths: [2, 3, 4, 5]
dropout: 0
recipe:
  size: 224
  batch_size: 16
  epochs: auto
