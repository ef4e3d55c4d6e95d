# @package _global_
defaults:
  - override /data: masks
  - override /model: patch

task: segmentation
baselines: true
