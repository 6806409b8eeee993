"""One module for each kind of device. `kernels.backend` imports them all on first use."""
