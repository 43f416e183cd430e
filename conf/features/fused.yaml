defaults: [handcrafted, deep, _self_]

name: fused
