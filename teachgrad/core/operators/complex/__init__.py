"""Complex numbers: their parts, and Fourier transforms."""
