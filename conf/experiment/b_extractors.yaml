# @package _global_
# For `fuse`, on the photos: four frozen ImageNet networks, each into the SVM.
defaults:
  - paper_b_fusion
  - _self_
  - override /data: pomegranate
  - override /model: timm
  - override /preprocess: median_clahe
  - override /features: deep

protocol: random
split: {folds: 5}
model:
  recipe: {size: 224}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.name: efficientnet_b0.ra_in1k,mobilenetv2_100.ra_in1k,resnet50.a1_in1k,inception_v3.tv_in1k
      fold: 0,1,2,3,4
