name: xgboost_forest
n_estimators: null
learning_rate: null
max_depth: null
subsample: null
num_parallel_tree: null
