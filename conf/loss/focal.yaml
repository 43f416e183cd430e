_target_: phytolab.training.losses.FocalLoss
gamma: 2
