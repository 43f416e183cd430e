defaults:
  - job
  - data: demo
  - preprocess: none
  - augment: null  # a model may name these two, which only `train` reads
  - optimizer: null
  - classifier: svm
  - fusion: concat
  - logger: wandb
  - _self_
  - model: timm
  - features: fused  # after the model, which it may replace
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

run: null
