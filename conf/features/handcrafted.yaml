defaults: [colour, texture, shape, _self_]

name: handcrafted
