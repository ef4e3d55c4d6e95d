# The keys are explained in docs/configuration.md.
branches: [o, f]
pretrained: true
patch_size: 144
stride: 72
tone: standardise
fractal: {p: 3, largest_box: 41, shrink: 3, blur: 0.7, grey_levels: 6}
o: {backbone: resnet18.a1_in1k, stages: 3, input_size: null, vote: 1}
f: {backbone: resnet18.a1_in1k, stages: 2, input_size: 20, vote: 0.1}
training:
  sampling: balanced
  geometry: {rotation: 180, translation: 0, scaling: 0.05, shear: 3, flip: true}
  appearance: {contrast: 0.75, relief: 1.4, fill: 0.8, roughness: 1.1, blur: 1.5, noise: 0.4}
  bank: {views_per_patch: 16, max_views_cpu: 8000, max_views_gpu: 64000}
  o:
    optimiser: adamw
    learning_rate: 0.002
    decay: cosine
    drop: 0.001
    weight_decay: 0.05
    label_smoothing: 0.1
    batch_size: 32
    epochs: 20
    min_steps: 140
    max_steps: 400
  f:
    optimiser: adamw
    learning_rate: 0.002
    decay: cosine
    drop: 0.001
    weight_decay: 0.05
    label_smoothing: 0.1
    batch_size: 128
    epochs: 20
    min_steps: 200
    max_steps: 300
