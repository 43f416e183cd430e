defaults: [none, _self_]

clahe_clip: 2
