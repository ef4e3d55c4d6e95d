accelerator: cpu
devices: 1
precision: auto
