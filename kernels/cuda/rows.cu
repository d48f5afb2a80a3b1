// Direct float64 distances from raw series to given rows of numbers. A warp owns one pair, and its lanes
// take every 32nd sample. It serves to refine candidates, and to standardise series for their features.

struct Series {
  const unsigned char* data;
  int kind;
  long long first;

  __device__ __forceinline__ double operator[](int i) const {
    if (kind == 0) return widened(reinterpret_cast<const float*>(data)[first + i]);
    if (kind == 1) return reinterpret_cast<const double*>(data)[first + i];
    return reinterpret_cast<const short*>(data)[first + i];
  }

  // CuPy compiles with float32 denormals flushed to 0, which would change the data.
  static __device__ __forceinline__ double widened(float value) {
    const int bits = __float_as_int(value);
    return bits & 0x7f800000 ? double(value) : (bits < 0 ? -0x1p-149 : 0x1p-149) * (bits & 0x7fffff);
  }
};

__device__ __forceinline__ double safe_scale(double peak) {
  return peak < TINY ? RESCUE : peak > 1 / TINY ? 1 / RESCUE : 1;
}

// A sample x becomes ((x - first) * scale + below) * factor.
struct Normalizer {
  double first = 0, scale = 1, below = 0, factor = 1;

  __device__ __forceinline__ double centred(double x) const { return fma(x - first, scale, below); }

  __device__ __forceinline__ void fit(const Series& series, int start, int length, int lane) {
    first = series[start];
    double sum = 0, peak = 0, squares = 0;
    for (int i = start + lane; i < start + length; i += WARP) {
      const double apart = series[i] - first;
      sum += apart, peak = max(peak, fabs(apart));
    }
    scale = safe_scale(warp_max(peak));
    below = -warp_sum(sum) * scale / length;
    for (int i = start + lane; i < start + length; i += WARP) {
      const double value = centred(series[i]);
      squares = fma(value, value, squares);
    }
    squares = warp_sum(squares);
    factor = squares == 0 ? 0 : sqrt(length / squares);
  }
};

// `pairs` holds (row of `centres`, series). With `writes`, `out` gets each difference times `out_scale`.
extern "C" __global__ void __launch_bounds__(THREADS, 4)
    measure_rows(const unsigned char* __restrict__ data, int kind, int channels, int length,
                 const int* __restrict__ pairs, int count, const double* __restrict__ centres, int width,
                 double* sizes, int writes, double out_scale, double* out) {
  const int lane = threadIdx.x % WARP, values = channels * length;
  const long long pair = blockIdx.x * (long long)WARPS + threadIdx.x / WARP;
  if (pair >= count) return;
  const Series series{data, kind, pairs[2 * pair + 1] * (long long)values};
  const double* centre = centres + pairs[2 * pair] * (long long)width;

  double flaw = 0;  // NaN for a gap, or else inf for a value that is too large
  if (writes) {
    for (int i = lane; i < values; i += WARP) {
      const double x = series[i];
      flaw += (x - x) + (fabs(x) > LARGEST_VALUE ? endless() : 0);
    }
    flaw = warp_sum(flaw);
    for (int i = lane + (flaw == 0 ? values : 0); i < width; i += WARP) out[pair * width + i] = 0;
  }

  double size = flaw, scale = 1;
  // A second round, rescaled, only if the squares came near underflow or overflow.
  for (int round = 0; round < 2 && flaw == 0; round++) {
    double squares = 0;
    for (int start = 0; start < values; start += length) {
      Normalizer normalizer;
      if (NORMALIZE) normalizer.fit(series, start, length, lane);
      for (int i = start + lane; i < start + length; i += WARP) {
        // Unfused, so that a series is exactly 0 from itself.
        const double x = NORMALIZE ? __dmul_rn(normalizer.centred(series[i]), normalizer.factor) : series[i];
        const double apart = x - centre[i];
        squares = fma(apart * scale, apart * scale, squares);
        if (writes) out[pair * width + i] = apart * out_scale;
      }
    }
    size = sqrt(warp_sum(squares)) / scale;
    scale = safe_scale(size);
    if (scale == 1) break;
  }
  if (lane == 0) sizes[pair] = size;
}
