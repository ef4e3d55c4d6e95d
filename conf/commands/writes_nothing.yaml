# @package _global_
# Hydra writes no file and leaves logging and the working directory alone.
defaults:
  - override /hydra/hydra_logging: none
  - override /hydra/job_logging: none

hydra:
  output_subdir: null
  job:
    chdir: false
  run:
    dir: .
