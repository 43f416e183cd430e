# Any parameter of scikit-learn's MLPClassifier. A list is searched on the validation photos.
name: dense
hidden_layer_sizes: 128
alpha: 0.01
max_iter: 100
tol: 0.001
