# @package _global_
# Paper B's network on five random folds, which its studies share. The paper gives Adam, cross-entropy and
# "augmentation"; the rest of the recipe is ours.
defaults:
  - override /data: pomegranate
  - override /model: dspp_efficientnet
  - override /preprocess: median_clahe
  - override /augment: none  # and then only the changes named below
  - override /optimizer: adam
  - override /scheduler: onecycle

protocol: random
split: {folds: 5}
model:
  name: efficientnet_b0.ra_in1k
  frozen_stages: 3
  recipe: {size: 224, batch_size: 32, epochs: 6, rates: {adam: 0.001}}
augment: {flip: true, rotation: 180, zoom_in: 0.3, zoom_out: 0.1, brightness: 0.2}
trainer:
  label_smoothing: 0
  class_balance: 0
  monitor: val_loss
  precision: 32-true

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      fold: 0,1,2,3,4
