# @package _global_
# Paper B's network on its own folds, and on folds that keep bursts whole. Fuse the runs with paper_b_fusion.
defaults: [paper_b, _self_]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: random,grouped
