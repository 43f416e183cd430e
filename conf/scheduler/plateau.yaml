name: ReduceLROnPlateau
factor: 0.3
spans: {patience: 0.1}
