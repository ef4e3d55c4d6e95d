name: xgboost
n_estimators: null
learning_rate: null
max_depth: null
subsample: null
reg_lambda: null
