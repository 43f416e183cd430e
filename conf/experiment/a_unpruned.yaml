# @package _global_
# Whether paper A's pruning helps on leaves that the network has not seen. The paper has no such table.
defaults: [paper_a, _self_]

protocol: grouped

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: mobilechilinet,mobilenetv2
      fold: 0,1,2,3,4
