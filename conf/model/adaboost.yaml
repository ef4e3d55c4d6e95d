name: adaboost
n_estimators: null
learning_rate: null
