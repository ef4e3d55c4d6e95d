accelerator: cuda
devices: 1
precision: auto
