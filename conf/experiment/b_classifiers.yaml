# @package _global_
# For `fuse`, on the runs of paper_b: four classifiers on the deep features.
defaults:
  - paper_b_fusion
  - _self_
  - override /features: deep

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      classifier: svm,random_forest,decision_tree,xgboost
