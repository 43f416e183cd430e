# Any parameter of scikit-learn's DecisionTreeClassifier. A list is searched on the validation photos.
name: decision_tree
min_samples_leaf: 3
