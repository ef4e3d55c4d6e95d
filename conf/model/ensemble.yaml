name: ensemble
candidates: null
