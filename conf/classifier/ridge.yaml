name: ridge
penalty: null  # for each feature; null takes the one with the least leave-one-group-out error
