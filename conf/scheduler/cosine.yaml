name: CosineAnnealingLR
spans: {T_max: 1}
