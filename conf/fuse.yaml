defaults:
  - job
  - data: demo
  - preprocess: none
  - optimizer: null  # a model may name one, which only `train` reads
  - features: fused
  - classifier: svm
  - fusion: concat
  - logger: wandb
  - _self_
  - model: timm
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

run: null
