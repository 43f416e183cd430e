data:
  root: /release/photos
  labels: null
  columns:
    path: null
    label: null
    group: null
    fold: null
    split: null
  size: 32
  name: photos
  published: null
  batch_size: 8
protocol: grouped
fold: 1
split:
  folds: 3
  validation: 0.25
  seed: 0
  copies: 3
  refold: false
seed: 0
output_dir: /release/sweep/fold-1_ae2a5ab1
preprocess:
  median: 0
  clahe_clip: 0
  clahe_tiles: 8
augment:
  flip: true
  rotation: 180
  zoom_in: 0.3
  zoom_out: 0.1
  brightness: 0.2
  colour: 0
optimizer:
  name: AdamW
  lr: 0.001
  weight_decay: 0.01
scheduler:
  name: OneCycleLR
  max_lr: 0.001
  pct_start: 0.3
  cycle_momentum: false
  spans:
    total_steps: 1
logger:
  name: csv
trainer:
  max_epochs: 7
  auto_epochs:
    scale: 45
    least: 2
    most: 30
  head_rate: 1
  label_smoothing: 0.1
  class_balance: 0.5
  monitor: val_loss
  accelerator: cpu
  devices: 1
  precision: auto
  workers: null
full_epochs: 50
enlarge:
  flip: true
  rotation: 30
  zoom_in: 0.2
  zoom_out: 0.2
  brightness: 0.2
model:
  family: mobilenet
  name: mobilechilinet
  pretrained: false
  stages:
  - - 1
    - 8
    - 1
    - 2
  - - 2
    - 8
    - 1
    - 2
  head_channels: 16
  dropout: 0.2
