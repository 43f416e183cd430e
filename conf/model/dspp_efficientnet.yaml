# Paper B's network: a timm backbone, the deformable pyramid, and a linear head.
defaults:
  - timm
  - _self_
  - override /preprocess@_global_.preprocess: median_clahe
  - override /optimizer@_global_.optimizer: adam

pyramid: deformable  # or plain, or none
levels: [1, 2, 3, 6]
frozen_stages: 3
recipe:
  epochs: 6
