"""Mixed models on arrays: their likelihoods, exact gradients, and optimum."""
