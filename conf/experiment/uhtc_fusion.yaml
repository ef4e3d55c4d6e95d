# @package _global_
model:
  branches: [o, f]
