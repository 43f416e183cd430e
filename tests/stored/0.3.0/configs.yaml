train:
  data:
    root: null
    labels: null
    columns: {path: null, label: null, group: null, fold: null, split: null}
    size: 192
    name: demo
    published: null
    batch_size: 16
  protocol: grouped
  fold: 0
  split: {folds: 5, validation: 0.125, seed: 0, copies: 3, refold: false}
  seed: 0
  output_dir: /run
  preprocess: {median: 0, clahe_clip: 0, clahe_tiles: 8}
  augment: {flip: true, rotation: 180, zoom_in: 0.3, zoom_out: 0.1, brightness: 0, colour: 0.3}
  optimizer: {name: AdamW, lr: 0.001, weight_decay: 0.01}
  scheduler:
    name: OneCycleLR
    max_lr: 0.001
    pct_start: 0.3
    cycle_momentum: false
    spans: {total_steps: 1}
  logger: {name: wandb, project: phytolab, entity: null, offline: false, upload_checkpoint: false}
  trainer:
    max_epochs: auto
    auto_epochs: {scale: 275, least: 2, most: 30}
    head_rate: 5
    label_smoothing: 0.1
    class_balance: 0.5
    monitor: val_loss
    accelerator: auto
    devices: 1
    precision: mixed
    workers: null
  full_epochs: auto
  enlarge: {flip: true, rotation: 30, zoom_in: 0.2, zoom_out: 0.2, brightness: 0.2}
  model:
    family: mobilenet
    name: mobilenetv2_pruned
    pretrained: true
    stages:
    - [1, 16, 1, 1]
    - [6, 24, 2, 2]
    - [6, 32, 3, 2]
    - [6, 64, 4, 2]
    - [6, 96, 3, 1]
    head_channels: null
    frozen_stages: 4
    tuned: pointwise
    pooling: rms
    views: 2
    dropout: 0
train model=timm optimizer=sgd scheduler=poly augment=none:
  data:
    root: null
    labels: null
    columns: {path: null, label: null, group: null, fold: null, split: null}
    size: 224
    name: demo
    published: null
    batch_size: 32
  protocol: grouped
  fold: 0
  split: {folds: 5, validation: 0.125, seed: 0, copies: 3, refold: false}
  seed: 0
  output_dir: /run
  preprocess: {median: 0, clahe_clip: 0, clahe_tiles: 8}
  augment: {flip: false, rotation: 0, zoom_in: 0, zoom_out: 0, brightness: 0, colour: 0}
  optimizer: {name: SGD, lr: 0.01, momentum: 0.9, weight_decay: 0}
  scheduler:
    name: PolynomialLR
    power: 1
    spans: {total_iters: 1}
  logger: {name: wandb, project: phytolab, entity: null, offline: false, upload_checkpoint: false}
  trainer:
    max_epochs: 10
    auto_epochs: {scale: 275, least: 2, most: 30}
    head_rate: 1
    label_smoothing: 0.1
    class_balance: 0.5
    monitor: val_loss
    accelerator: auto
    devices: 1
    precision: auto
    workers: null
  full_epochs: 10
  enlarge: {flip: true, rotation: 30, zoom_in: 0.2, zoom_out: 0.2, brightness: 0.2}
  model: {family: timm, name: efficientnet_b0.ra_in1k, pretrained: true, frozen_stages: 0, dropout: 0}
train model=ensemble optimizer=adam scheduler=cosine:
  data:
    root: null
    labels: null
    columns: {path: null, label: null, group: null, fold: null, split: null}
    size: 192
    name: demo
    published: null
    batch_size: 16
  protocol: grouped
  fold: 0
  split: {folds: 5, validation: 0.125, seed: 0, copies: 3, refold: false}
  seed: 0
  output_dir: /run
  preprocess: {median: 0, clahe_clip: 0, clahe_tiles: 8}
  augment: {flip: true, rotation: 180, zoom_in: 0.3, zoom_out: 0.1, brightness: 0, colour: 0.3}
  optimizer: {name: Adam, lr: 0.001, weight_decay: 0}
  scheduler:
    name: CosineAnnealingLR
    spans: {T_max: 1}
  logger: {name: wandb, project: phytolab, entity: null, offline: false, upload_checkpoint: false}
  trainer:
    max_epochs: auto
    auto_epochs: {scale: 275, least: 2, most: 30}
    head_rate: 2.5
    label_smoothing: 0.1
    class_balance: 0.5
    monitor: val_loss
    accelerator: auto
    devices: 1
    precision: mixed
    workers: null
  full_epochs: auto
  enlarge: {flip: true, rotation: 30, zoom_in: 0.2, zoom_out: 0.2, brightness: 0.2}
  model:
    family: ensemble
    name: ensemble
    pretrained: true
    members:
      small:
        family: mobilenet
        name: mobilenetv2_pruned
        stages:
        - [1, 16, 1, 1]
        - [6, 24, 2, 2]
        - [6, 32, 3, 2]
        - [6, 64, 4, 2]
        - [6, 96, 3, 1]
        frozen_stages: 4
        tuned: pointwise
        pooling: rms
      large: {family: timm, name: efficientnet_b0.ra_in1k, frozen_stages: 4, tuned: pointwise, pooling: rms}
    views: 4
    dropout: 0
train model=dspp_efficientnet scheduler=plateau:
  data:
    root: null
    labels: null
    columns: {path: null, label: null, group: null, fold: null, split: null}
    size: 224
    name: demo
    published: null
    batch_size: 32
  protocol: grouped
  fold: 0
  split: {folds: 5, validation: 0.125, seed: 0, copies: 3, refold: false}
  seed: 0
  output_dir: /run
  preprocess: {median: 5, clahe_clip: 2, clahe_tiles: 8}
  augment: {flip: true, rotation: 180, zoom_in: 0.3, zoom_out: 0.1, brightness: 0.2, colour: 0}
  optimizer: {name: Adam, lr: 0.001, weight_decay: 0}
  scheduler:
    name: ReduceLROnPlateau
    factor: 0.3
    spans: {patience: 0.1}
  logger: {name: wandb, project: phytolab, entity: null, offline: false, upload_checkpoint: false}
  trainer:
    max_epochs: 6
    auto_epochs: {scale: 275, least: 2, most: 30}
    head_rate: 1
    label_smoothing: 0.1
    class_balance: 0.5
    monitor: val_loss
    accelerator: auto
    devices: 1
    precision: auto
    workers: null
  full_epochs: 6
  enlarge: {flip: true, rotation: 30, zoom_in: 0.2, zoom_out: 0.2, brightness: 0.2}
  model:
    family: timm
    name: efficientnet_b0.ra_in1k
    pretrained: true
    frozen_stages: 3
    dropout: 0
    pyramid: deformable
    levels: [1, 2, 3, 6]
train model=resnet50 optimizer=rmsprop scheduler=step preprocess=median:
  data:
    root: null
    labels: null
    columns: {path: null, label: null, group: null, fold: null, split: null}
    size: 224
    name: demo
    published: null
    batch_size: 32
  protocol: grouped
  fold: 0
  split: {folds: 5, validation: 0.125, seed: 0, copies: 3, refold: false}
  seed: 0
  output_dir: /run
  preprocess: {median: 5, clahe_clip: 0, clahe_tiles: 8}
  augment: {flip: true, rotation: 180, zoom_in: 0.3, zoom_out: 0.1, brightness: 0.2, colour: 0}
  optimizer: {name: RMSprop, lr: 0.0003, momentum: 0, weight_decay: 0}
  scheduler:
    name: StepLR
    gamma: 0.1
    spans: {step_size: 0.4}
  logger: {name: wandb, project: phytolab, entity: null, offline: false, upload_checkpoint: false}
  trainer:
    max_epochs: 10
    auto_epochs: {scale: 275, least: 2, most: 30}
    head_rate: 1
    label_smoothing: 0.1
    class_balance: 0.5
    monitor: val_loss
    accelerator: auto
    devices: 1
    precision: auto
    workers: null
  full_epochs: 10
  enlarge: {flip: true, rotation: 30, zoom_in: 0.2, zoom_out: 0.2, brightness: 0.2}
  model: {family: timm, name: resnet50.a1_in1k, pretrained: true, frozen_stages: 0, dropout: 0}
train experiment=paper_a:
  data:
    root: null
    labels: null
    columns: {path: null, label: null, group: null, fold: null, split: null}
    size: 128
    name: chili
    published: Aishwarya M P and Padmanabha Reddy, as the COLD chili leaf set, at https://doi.org/10.17632/tf9dtfz9m6.2
    batch_size: 64
  protocol: paper
  fold: 0
  split: {folds: 5, validation: 0.125, seed: 0, copies: 3, refold: false}
  seed: 0
  output_dir: /run
  preprocess: {median: 0, clahe_clip: 0, clahe_tiles: 8}
  augment: {flip: false, rotation: 0, zoom_in: 0, zoom_out: 0, brightness: 0, colour: 0}
  optimizer: {name: SGD, lr: 0.01, momentum: 0.9, weight_decay: 0}
  scheduler: {name: ConstantLR, factor: 1}
  logger: {name: wandb, project: phytolab, entity: null, offline: false, upload_checkpoint: false}
  trainer:
    max_epochs: 50
    auto_epochs: {scale: 275, least: 2, most: 30}
    head_rate: 1
    label_smoothing: 0
    class_balance: 0
    monitor: val_accuracy
    accelerator: auto
    devices: 1
    precision: 32-true
    workers: null
  full_epochs: 50
  enlarge: {flip: true, rotation: 30, zoom_in: 0.2, zoom_out: 0.2, brightness: 0.2}
  model:
    family: mobilenet
    name: mobilechilinet
    pretrained: false
    stages:
    - [1, 24, 1, 1]
    - [6, 32, 3, 2]
    - [6, 96, 4, 2]
    head_channels: 1280
    dropout: 0.2
fuse:
  data:
    root: null
    labels: null
    columns: {path: null, label: null, group: null, fold: null, split: null}
    size: 224
    name: demo
    published: null
  protocol: grouped
  fold: 0
  split: {folds: 5, validation: 0.125, seed: 0, copies: 3, refold: false}
  seed: 0
  output_dir: /run
  preprocess: {median: 0, clahe_clip: 0, clahe_tiles: 8}
  features:
    name: fused
    colour: {bins: 32}
    texture:
      angles: [0, 45, 90, 135]
      distance: 1
    shape:
      canny: [50, 150]
    deep: true
  classifier:
    name: svm
    gamma: [0.5, 0.2, 1, 2]
    C: [3, 1, 10, 50]
    exact_up_to: 10000
    landmarks: 2000
  fusion:
    name: concat
    alpha: [0.5, 0.1, 0.3, 0.7, 0.85]
  logger: {name: wandb, project: phytolab, entity: null, offline: false, upload_checkpoint: false}
  run: null
  model: {family: timm, name: efficientnet_b0.ra_in1k, pretrained: true, frozen_stages: 0, dropout: 0}
fuse fusion=sum features=handcrafted:
  data:
    root: null
    labels: null
    columns: {path: null, label: null, group: null, fold: null, split: null}
    size: 224
    name: demo
    published: null
  protocol: grouped
  fold: 0
  split: {folds: 5, validation: 0.125, seed: 0, copies: 3, refold: false}
  seed: 0
  output_dir: /run
  preprocess: {median: 0, clahe_clip: 0, clahe_tiles: 8}
  features:
    name: handcrafted
    colour: {bins: 32}
    texture:
      angles: [0, 45, 90, 135]
      distance: 1
    shape:
      canny: [50, 150]
  classifier: {name: dense, hidden_layer_sizes: 128, alpha: 0.01, max_iter: 100, tol: 0.001}
  fusion: {name: sum, width: 128, steps: 600, batch_size: 128, lr: 0.003}
  logger: {name: wandb, project: phytolab, entity: null, offline: false, upload_checkpoint: false}
  run: null
  model: {family: timm, name: efficientnet_b0.ra_in1k, pretrained: true, frozen_stages: 0, dropout: 0}
fuse fusion=anova classifier=random_forest:
  data:
    root: null
    labels: null
    columns: {path: null, label: null, group: null, fold: null, split: null}
    size: 224
    name: demo
    published: null
  protocol: grouped
  fold: 0
  split: {folds: 5, validation: 0.125, seed: 0, copies: 3, refold: false}
  seed: 0
  output_dir: /run
  preprocess: {median: 0, clahe_clip: 0, clahe_tiles: 8}
  features:
    name: fused
    colour: {bins: 32}
    texture:
      angles: [0, 45, 90, 135]
      distance: 1
    shape:
      canny: [50, 150]
    deep: true
  classifier: {name: random_forest, n_estimators: 100, max_leaf_nodes: 512}
  fusion: {name: anova}
  logger: {name: wandb, project: phytolab, entity: null, offline: false, upload_checkpoint: false}
  run: null
  model: {family: timm, name: efficientnet_b0.ra_in1k, pretrained: true, frozen_stages: 0, dropout: 0}
