name: SGD
lr: ${oc.select:model.recipe.rates.sgd,0.01}
momentum: 0.9
weight_decay: 0
