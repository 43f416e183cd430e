# @package _global_
# For `fuse`, on the runs of paper_b: each set of features alone, and all together.
defaults: [paper_b_fusion, _self_]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      features: colour,texture,shape,handcrafted,deep,fused
