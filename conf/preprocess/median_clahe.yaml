defaults: [clahe, _self_]

median: 5
