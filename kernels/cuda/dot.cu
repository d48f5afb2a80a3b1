// The direct sliding dot product. A block owns THREADS * HELD consecutive windows, and a thread HELD of
// them, so that each term of the query reuses all but one of its samples.

constexpr int OUTPUTS = THREADS * HELD;
constexpr int STAGED_TERMS = 256;  // of the query
constexpr int UNROLLED = 16;

extern "C" __global__ void __launch_bounds__(THREADS)
    sliding_dot(const double* __restrict__ query, int length, const double* __restrict__ samples, double* out,
                int count) {
  __shared__ double staged[OUTPUTS + STAGED_TERMS];
  __shared__ double terms[STAGED_TERMS];
  const int first = blockIdx.x * OUTPUTS, own = threadIdx.x * HELD;
  double sums[HELD] = {};

  for (int done = 0; done < length; done += STAGED_TERMS) {
    for (int c = threadIdx.x; c < OUTPUTS + STAGED_TERMS; c += THREADS)
      staged[c] = first + done + c < count + length - 1 ? samples[first + done + c] : 0;
    for (int k = threadIdx.x; k < STAGED_TERMS; k += THREADS) terms[k] = done + k < length ? query[done + k] : 0;
    __syncthreads();
    for (int start = 0; start < min(STAGED_TERMS, length - done); start += UNROLLED) {
      double held[HELD + UNROLLED - 1];
#pragma unroll
      for (int t = 0; t < HELD + UNROLLED - 1; t++) held[t] = staged[own + start + t];
#pragma unroll
      for (int k = 0; k < UNROLLED; k++) {
#pragma unroll
        for (int t = 0; t < HELD; t++) sums[t] = fma(terms[start + k], held[k + t], sums[t]);
      }
    }
    __syncthreads();
  }

  // Through shared memory, so that neighbouring threads write neighbouring results.
#pragma unroll
  for (int t = 0; t < HELD; t++) staged[own + t] = sums[t];
  __syncthreads();
  for (int c = threadIdx.x; c < OUTPUTS && first + c < count; c += THREADS) out[first + c] = staged[c];
}
