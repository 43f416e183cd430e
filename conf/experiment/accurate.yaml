# @package _global_
# The most accurate preset, for when minutes and megabytes matter less.
defaults:
  - override /model: ensemble

trainer:
  auto_epochs: {scale: 200}
