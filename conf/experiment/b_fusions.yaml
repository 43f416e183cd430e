# @package _global_
# For `fuse`, on the runs of paper_b: the three forms. `sum` brings dense layers in place of the SVM.
defaults: [paper_b_fusion, _self_]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      fusion: concat,anova,sum
