name: gradient_boosting_forest
n_estimators: null
learning_rate: null
max_depth: null
subsample: null
