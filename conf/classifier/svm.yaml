name: svm
# A list is searched on the validation photos, starting from its first value. A number is fixed.
gamma: [0.5, 0.2, 1, 2]  # in units of 1 / the features' total variance
C: [3, 1, 10, 50]
exact_up_to: 10000  # training photos; with more, the kernel is approximated
landmarks: 2000  # the rank of that approximation
