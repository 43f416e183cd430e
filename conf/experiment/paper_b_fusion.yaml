# @package _global_
# For `fuse`: paper B's main form, the weighted concatenation of all features, into the SVM.
defaults:
  - override /features: fused
  - override /fusion: concat
