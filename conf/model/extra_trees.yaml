name: extra_trees
n_estimators: null
max_depth: null
max_features: null
min_samples_leaf: null
