name: rbf_network
centres: null
width: null
alpha: null
