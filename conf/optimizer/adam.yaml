name: Adam
lr: ${oc.select:model.recipe.rates.adam,0.001}
weight_decay: 0
