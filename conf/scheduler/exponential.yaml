name: ExponentialLR
decays: {gamma: 0.01}
