name: ridge
alpha: null
