name: adaboost_forest
n_estimators: null
learning_rate: null
