# @package _global_
# Paper A's final model, under its protocol and on leaves that it has not seen.
defaults:
  - paper_a
  - _self_
  - override /optimizer: adamw
  - override /scheduler: poly

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: paper,grouped
      fold: 0,1,2,3,4
