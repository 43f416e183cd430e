# Any parameter of scikit-learn's RandomForestClassifier. A list is searched on the validation photos.
name: random_forest
n_estimators: 100
max_leaf_nodes: 512  # bounds the stored model, however many photos there are
