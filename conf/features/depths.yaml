# Frozen backbones read at several depths, as in `fit`.
defaults:
  - _self_
  - override /model@_global_.model: frozen

name: depths
deep: true
changed: true
