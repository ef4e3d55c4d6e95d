# @package _global_
defaults:
  - table

data:
  synthetic: erosion
  subset: ["*coating*", "*tbc*", "*type*", "*process*", "*deposition*", "*method*"]
include: [bayesian_mlp]
leaderboard:
  models: [linear, lasso, knn, rbf_network, decision_tree, adaboost, gradient_boosting]
study:
  holdout:
    repeats: 10
    models: [bayesian_mlp, gradient_boosting, decision_tree, random_forest]
  hidden_sizes: [5, 10, 20, 30, 40]
