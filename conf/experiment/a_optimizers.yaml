# @package _global_
# Paper A's six optimizers at three rates. SGD comes twice, so they are spelled out and not named as groups.
defaults:
  - paper_a
  - _self_
  - override /optimizer: adam  # for its keys: no momentum and no weight decay, unless a line below adds them

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +optimizer: >-
        {name:Adagrad},
        {name:Adam},
        {name:SGD,momentum:0.9},
        {name:SGD,momentum:0.99},
        {name:AdamW,weight_decay:0.01},
        {name:RMSprop}
      optimizer.lr: 0.0001,0.001,0.01
