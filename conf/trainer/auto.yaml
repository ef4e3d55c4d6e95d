accelerator: auto
devices: 1
precision: auto
