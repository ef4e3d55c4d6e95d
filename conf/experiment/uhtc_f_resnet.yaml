# @package _global_
model:
  branches: [f]
