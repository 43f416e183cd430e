# @package _global_
# Paper B's network with no pyramid, a plain one and the deformable one.
defaults: [paper_b, _self_]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.pyramid: none,plain,deformable
