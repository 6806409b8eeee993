"""Device kernels: the numerical primitives that the networks and the search run on."""
