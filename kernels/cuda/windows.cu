// What the float64 kernels over pairs of windows share.

typedef unsigned long long Key;

// A key is a bar, rounded up to 22 bits of fraction, above a neighbour of 31 bits.
constexpr int NEIGHBOR_BITS = 31;
constexpr Key NO_KEY = ~0ull, NEIGHBOR_MASK = (1ull << NEIGHBOR_BITS) - 1;

__device__ __forceinline__ Key make_key(double bar, int neighbor) {
  const Key bits = Key(__double_as_longlong(bar)) << 1;  // the sign is not needed
  return ((bits + NEIGHBOR_MASK) & ~NEIGHBOR_MASK) | neighbor;
}

struct Windows {
  const double *samples, *offset, *norm, *df, *dg;
};

// Sum squared differences, which stays accurate however close the windows are. All lanes get the result.
__device__ __forceinline__ double direct_score(const Windows& rows, const Windows& columns, int i, int j, int window,
                                               int lane) {
  const double *x = rows.samples + i, *y = columns.samples + j;
  double sum = 0;
#if NORMALIZE
  const double x_norm = rows.norm[i], y_norm = columns.norm[j], x_first = x[0], y_first = y[0];
  const double x_scale = x_norm ? 1 / x_norm : 0, y_scale = y_norm ? 1 / y_norm : 0;
  // Unfused, so that swapping the windows changes only the sign and equal windows give 0.
  const double shift = __dmul_rn(columns.offset[j], y_scale) - __dmul_rn(rows.offset[i], x_scale);
#endif
#pragma unroll 4
  for (int k = lane; k < window; k += WARP) {
#if NORMALIZE
    const double apart = __dmul_rn(x[k] - x_first, x_scale) - __dmul_rn(y[k] - y_first, y_scale) + shift;
#else
    const double apart = x[k] - y[k];
#endif
    sum = fma(apart, apart, sum);
  }
  return warp_sum(sum) / (NORMALIZE ? 2 : 1);
}

// Bound the error of a covariance over its norms, or of a raw score, that starts from a direct score.
__device__ __forceinline__ double opening_error(double score, double scale_error, double sum_error) {
  return sum_error * score + (NORMALIZE ? scale_error * (1 + 2 * score) : 0);
}
