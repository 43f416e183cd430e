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
protocol: grouped
fold: 0
split:
  folds: 3
  validation: 0.25
  seed: 0
  copies: 3
  refold: false
seed: 0
output_dir: /release/sweep-fused/job_ea40bcbd
preprocess:
  median: 0
  clahe_clip: 0
  clahe_tiles: 8
features:
  name: deep
  deep: true
classifier:
  name: svm
  gamma:
  - 0.5
  - 0.2
  - 1
  - 2
  C:
  - 3
  - 1
  - 10
  - 50
  exact_up_to: 10000
  landmarks: 2000
fusion:
  name: concat
  alpha:
  - 0.5
  - 0.1
  - 0.3
  - 0.7
  - 0.85
logger:
  name: csv
run: /release/sweep/fold-0_f669afd9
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
