// Nothing but multiply-adds, to measure how many a card can do. A thread owns CHAINS values, which hide each other's
// latency.

constexpr int CHAINS = 6;

extern "C" __global__ void __launch_bounds__(THREADS) multiply_add(REAL* values, int rounds, REAL factor, REAL term) {
  REAL* own = values + blockIdx.x * THREADS * CHAINS + threadIdx.x;
  REAL held[CHAINS];
#pragma unroll
  for (int c = 0; c < CHAINS; c++) held[c] = own[c * THREADS];
#pragma unroll 32
  for (int round = 0; round < rounds; round++) {
#pragma unroll
    for (int c = 0; c < CHAINS; c++) held[c] = fma(held[c], factor, term);
  }
#pragma unroll
  for (int c = 0; c < CHAINS; c++) own[c * THREADS] = held[c];
}
