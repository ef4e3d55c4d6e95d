name: gaussian_process
kernel: null
scatter: null
iterations: null
