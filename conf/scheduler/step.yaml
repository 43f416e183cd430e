name: StepLR
gamma: 0.1
spans: {step_size: 0.4}
