name: decision_tree
max_depth: null
min_samples_leaf: null
min_samples_split: null
