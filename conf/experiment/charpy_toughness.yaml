# @package _global_
defaults:
  - table

data:
  measured: ["*poros*", "*pore*"]
include: [mlp]
leaderboard:
  models:
    - knn
    - decision_tree
    - random_forest
    - adaboost
    - gradient_boosting
    - xgboost
    - adaboost_forest
    - gradient_boosting_forest
    - xgboost_forest
study:
  stages: {enabled: true}
