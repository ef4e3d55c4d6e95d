name: lasso
alpha: null
