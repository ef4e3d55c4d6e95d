# The paper's recipe. docs/method.md lists what it leaves open, and what is assumed here.
branches: [o, f]
pretrained: true
patch_size: 50
stride: 35
tone: as_recorded
fractal: {p: 3, largest_box: 41, shrink: 1, blur: 0, grey_levels: 64}
o: &resnet50 {backbone: resnet50.a1_in1k, stages: 4, input_size: 224, vote: 1}
f: *resnet50
training:
  sampling: grid
  geometry: {rotation: 180, translation: 5, scaling: 0.1, shear: 10, flip: true}
  appearance: null
  bank: {views_per_patch: 20, max_views_cpu: 20000, max_views_gpu: 64000}
  o: &sgd
    optimiser: sgd
    learning_rate: 0.005
    decay: exponential
    drop: 0.001
    weight_decay: 0.0001
    label_smoothing: 0
    batch_size: 128
    epochs: 20
    min_steps: 1
    max_steps: null
  f: *sgd
