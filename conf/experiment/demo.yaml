# @package _global_
# MobileChiliNet on drawn leaves: no download, no account, about a minute.
defaults:
  - override /data: demo
  - override /model: mobilechilinet

model:
  recipe: {size: 96, batch_size: 16, epochs: 12, rates: {adamw: 0.003}}
logger:
  offline: true
