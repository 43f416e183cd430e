# @package _global_
# Paper A's final model, on copies that range from exact ones to our usual ones. The paper does not say how it
# made its own.
defaults: [a_final, _self_]

hydra:
  sweeper:
    params:
      protocol: paper
      enlarge: >-
        {flip:false,rotation:0,zoom_in:0,zoom_out:0,brightness:0},
        {flip:false,rotation:3,zoom_in:0.02,zoom_out:0.02,brightness:0.02},
        {flip:false,rotation:10,zoom_in:0.07,zoom_out:0.07,brightness:0.07},
        {flip:false,rotation:30,zoom_in:0.2,zoom_out:0.2,brightness:0.2},
        {flip:true,rotation:30,zoom_in:0.2,zoom_out:0.2,brightness:0.2}
