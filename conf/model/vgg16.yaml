defaults: [timm, _self_]

name: vgg16.tv_in1k
recipe:
  rates: {adamw: 0.0001, adam: 0.0001, rmsprop: 0.00003, adagrad: 0.001}  # it has no batch norm
