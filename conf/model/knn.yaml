name: knn
n_neighbors: null
weights: null
