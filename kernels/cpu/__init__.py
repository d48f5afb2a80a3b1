"""CPU kernels: numba, with explicit SIMD."""
