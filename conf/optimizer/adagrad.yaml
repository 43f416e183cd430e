name: Adagrad
lr: ${oc.select:model.recipe.rates.adagrad,0.01}
weight_decay: 0
