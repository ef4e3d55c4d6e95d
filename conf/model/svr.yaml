name: svr
C: null
epsilon: null
gamma: null
