# @package _global_
defaults:
  - override /data: masks
  - override /model: segmenter

task: segmentation
baselines: true
