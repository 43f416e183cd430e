weight_averaging:
  _target_: phytolab.training.callbacks.RecentAverage
  power: 8
