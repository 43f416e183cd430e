# @package _global_
# Paper A's five existing networks, and its own.
defaults: [paper_a, _self_]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: mobilechilinet,mobilenetv2,shufflenet,alexnet,resnet50,vgg16
