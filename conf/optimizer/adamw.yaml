name: AdamW
lr: ${oc.select:model.recipe.rates.adamw,0.001}
weight_decay: 0.01
