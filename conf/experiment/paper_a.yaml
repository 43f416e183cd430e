# @package _global_
# What paper A's studies share: from scratch, on a set that is enlarged once and then split 80/20.
defaults:
  - override /data: chili
  - override /model: mobilechilinet
  - override /preprocess: none
  - override /augment: none
  - override /optimizer: sgd
  - override /scheduler: constant

protocol: paper
split: {folds: 5, copies: 3}
model:
  pretrained: false
  recipe: {batch_size: 64, epochs: 50, rates: {sgd: 0.01, adamw: 0.001}}
trainer:
  label_smoothing: 0
  class_balance: 0
  monitor: val_accuracy
  precision: 32-true
