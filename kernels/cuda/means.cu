// The means of segments against each query's corridor. A thread owns one (series, query), and marks whether it passes.

template <class Mean>
__device__ __forceinline__ bool within(Mean mean, const float* lower, const float* upper, const int* order,
                                       long long first, int features, float limit) {
  float squares = 0;
  for (long long f = first; f < first + features && squares <= limit; f++) {
    const float value = mean(order[f]), gap = value - min(max(value, lower[f]), upper[f]);
    squares = fmaf(gap, gap, squares);
  }
  return squares <= limit;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    screen_series(const float* __restrict__ blocks, const float* __restrict__ lower,
                  const float* __restrict__ upper, const int* __restrict__ order, int features,
                  const float* __restrict__ limits, int queries, int count, unsigned char* passes) {
  const int pair = blockIdx.x * THREADS + threadIdx.x;
  if (pair >= count) return;
  const long long query = pair % queries, own = pair / queries;
  const auto mean = [=](int feature) { return blocks[(own / BLOCK * features + feature) * BLOCK + own % BLOCK]; };
  passes[pair] = within(mean, lower, upper, order, query * features, features, limits[query]);
}

extern "C" __global__ void __launch_bounds__(THREADS)
    screen_windows(const double* __restrict__ sums, const double* __restrict__ levels, const double* __restrict__ gains,
                   int size, int channels, int samples, int windows, const float* __restrict__ lower,
                   const float* __restrict__ upper, const int* __restrict__ order, int features,
                   const float* __restrict__ limits, int queries, int count, unsigned char* passes) {
  const int pair = blockIdx.x * THREADS + threadIdx.x;
  if (pair >= count) return;
  const long long query = pair % queries, own = pair / queries;
  const int segments = features / channels;
  const auto mean = [=](int feature) {
    const long long c = feature / segments, place = c * windows + own;
    return float((sums[c * samples + own + feature % segments * size] - levels[place]) * gains[place]);
  };
  bool passing = within(mean, lower, upper, order, query * features, features, limits[query]);
  for (long long c = 0; c < channels; c++) {
    const double level = levels[c * windows + own];
    passing = (passing || gains[c * windows + own] < 0) && level == level;
  }
  passes[pair] = passing;
}
