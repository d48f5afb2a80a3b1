"""CUDA kernels: .cu files run through CuPy, and the per-element steps through numba.cuda."""
