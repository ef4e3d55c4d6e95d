accelerator: auto
devices: 2
precision: auto
