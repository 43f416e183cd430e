name: ConstantLR
factor: 1
