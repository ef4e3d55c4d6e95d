name: gradient_boosting
n_estimators: null
learning_rate: null
max_depth: null
subsample: null
min_samples_split: null
