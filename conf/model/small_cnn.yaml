# The paper's recipe: Adam at a constant rate, on four fifths of the training images.
set_aside: 0.2
training:
  optimiser: adamw
  learning_rate: 0.001
  decay: exponential
  drop: 1
  weight_decay: 0
  label_smoothing: 0
  batch_size: 64
  epochs: 10
  min_steps: 400
  max_steps: null
