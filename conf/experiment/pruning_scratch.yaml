# @package _global_
# Paper A's search: three stages, from scratch, 10 epochs each. The paper does not give its grid.
# The first table is MobileChiliNet's, and the others vary t, c, n and s around it.
defaults:
  - override /model: mobilechilinet
  - override /optimizer: sgd
  - override /scheduler: constant

trainer:
  max_epochs: 10

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.stages: >-
        [[1,24,1,1],[6,32,3,2],[6,96,4,2]],
        [[1,24,1,1],[3,32,3,2],[3,96,4,2]],
        [[1,24,1,1],[3,32,3,2],[6,96,4,2]],
        [[1,16,1,1],[6,24,3,2],[6,64,4,2]],
        [[1,24,1,1],[6,32,3,2],[6,64,4,2]],
        [[1,32,1,1],[6,48,3,2],[6,128,4,2]],
        [[1,24,1,1],[6,32,1,2],[6,96,1,2]],
        [[1,24,1,1],[6,32,2,2],[6,96,2,2]],
        [[1,24,1,1],[6,32,3,2],[6,96,2,2]],
        [[1,24,1,2],[6,32,3,2],[6,96,4,2]],
        [[1,24,1,2],[3,32,2,2],[3,96,2,2]],
        [[1,16,1,1],[6,24,2,2],[6,32,3,2]]
