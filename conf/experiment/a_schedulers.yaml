# @package _global_
# Seven schedulers with paper A's best optimizer. The paper's own list is not known to us.
defaults:
  - paper_a
  - _self_
  - override /optimizer: adamw

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      scheduler: constant,step,exponential,cosine,poly,plateau,onecycle
