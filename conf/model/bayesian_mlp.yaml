name: bayesian_mlp
hidden: null
epochs: null
restarts: null
