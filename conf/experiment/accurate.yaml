# @package _global_
# A larger model and more views, for when minutes and megabytes matter less.
defaults:
  - override /model: ensemble

trainer:
  auto_epochs: {scale: 200}
