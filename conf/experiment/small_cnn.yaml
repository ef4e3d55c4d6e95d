# @package _global_
defaults:
  - override /data: small_images
  - override /model: small_cnn

task: small_images
