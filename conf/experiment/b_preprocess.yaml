# @package _global_
# Paper B's network with and without the median filter and CLAHE.
defaults: [paper_b, _self_]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      preprocess: none,median,clahe,median_clahe
