name: OneCycleLR
max_lr: ${optimizer.lr}
pct_start: 0.3
cycle_momentum: false  # it would overrule optimizer.momentum
spans: {total_steps: 1}
