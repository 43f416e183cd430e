defaults: [none, _self_]

median: 5
