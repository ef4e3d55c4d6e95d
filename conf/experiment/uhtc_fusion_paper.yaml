# @package _global_
defaults:
  - override /model: fusion_paper

protocol: paper
data:
  # The paper's size: ten micrographs, so 2,340 patches.
  synthetic: {specimens: 2, fields: 1, height: 478, width: 645}
