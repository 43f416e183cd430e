# What `fit`, `train` and `fuse` share. docs/configuration.md explains every key.
defaults:
  - _self_
  - launcher: null
  - search: null

data:
  root: null
  labels: null
  label_from: auto
  columns:
    path: null
    label: null
    grade: null
    amount: null
    tags: null
    site: null
    group: null
    fold: null
    split: null
  grades: null
  classes: null
  display_names: null
  size: ${model.recipe.size}

model:
  recipe: {size: 224, batch_size: 32, epochs: 10}  # unless the model's file brings its own
  start_from: null

protocol: grouped
fold: 0
split:
  folds: 5
  validation: 0.125
  seed: 0
  copies: 3
  refold: false
  keep_copies: false
  like: null

seed: 0
output_dir: runs/${now:%Y-%m-%d_%H-%M-%S}

hydra:
  output_subdir: null
  sweep:
    dir: ${output_dir}
    subdir: ""
