# Both kinds of feature projected to one width and summed, with a learned alpha.
defaults:
  - override /classifier@_global_.classifier: dense

name: sum
width: 128
steps: 600
batch_size: 128
lr: 0.003
