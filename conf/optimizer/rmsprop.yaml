name: RMSprop
lr: ${oc.select:model.recipe.rates.rmsprop,0.0003}
momentum: 0
weight_decay: 0
