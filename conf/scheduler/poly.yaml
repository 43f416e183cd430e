name: PolynomialLR
power: 1
spans: {total_iters: 1}
