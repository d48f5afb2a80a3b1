// The float64 refine. A warp owns one run; its lanes are consecutive pairs, joined by a running sum.
// Bars are only read while runs are walked, and offers meet in an atomic minimum, so the result does
// not depend on the order of the queue or of the warps.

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

__device__ __forceinline__ double running_sum(double value, int lane) {
#pragma unroll
  for (int shift = 1; shift < WARP; shift *= 2) {
    const double below = __shfl_up_sync(ALL, value, shift);
    if (lane >= shift) value += below;
  }
  return value;
}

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

__device__ __forceinline__ double bar_for(double score) {
  if (!NORMALIZE) return score * (1 - SCORE_GAP);
  const double lowered = fmax(sqrt(fmax(score, 0.)) - ROOT_GAP, 0.);
  return fmax(score - SCORE_GAP, lowered * lowered);
}

struct Offers {
  const double* bar;
  Key* keys;
  int origin;
};

// Follow a diagonal from (i, j) until row `stop`, or until rounding matters. Returns the next row.
__device__ __forceinline__ int walk(const Windows& rows, const Windows& columns, const Offers& row_best,
                                    const Offers& column_best, int i, int j, int stop, int window, double scale_error,
                                    double sum_error, int lane) {
  const double start = direct_score(rows, columns, i, j, window, lane);
  const double size = NORMALIZE ? rows.norm[i] * columns.norm[j] : 1;
  double carried = NORMALIZE ? (1 - start) * size : start;  // a covariance, or a score
  double carried_error = (sum_error * start + (NORMALIZE ? scale_error * (1 + 2 * start) : 0)) * size;

  for (; i < stop; i += WARP, j += WARP) {
    const int row = i + lane, column = j + lane;
    // The score is `excess / scale`; division waits until a pair looks promising.
#if NORMALIZE
    const double row_df = rows.df[row], column_df = columns.df[column];
    const double row_norm = rows.norm[row], column_norm = columns.norm[column];
    const double change = running_sum(fma(row_df, columns.dg[column], column_df * rows.dg[row]), lane);
    const double earlier = __shfl_up_sync(ALL, change, 1);
    const double scale = row_norm * column_norm, excess = scale - (carried + (lane ? earlier : 0));
    const double sizes =
        fma(fabs(row_df), fma(4., fabs(column_df), column_norm), fma(fabs(column_df), row_norm, scale / 64));
    const double drift = fma(STEP_ERROR, running_sum(sizes, lane), carried_error + UNDERFLOW);
    const double error = fma(scale_error, scale, drift);
#else
    const double entering = rows.samples[row + window] - columns.samples[column + window];
    const double leaving = rows.samples[row] - columns.samples[column];
    const double change = running_sum(entering * entering - leaving * leaving, lane);
    const double earlier = __shfl_up_sync(ALL, change, 1);
    const double scale = 1, excess = carried + (lane ? earlier : 0);
    const double drift = fma(STEP_ERROR, running_sum(fma(entering, entering, fabs(excess)), lane), carried_error);
    const double error = drift;
#endif

    const double row_bar = row_best.bar[row], column_bar = column_best.bar[column];
    const bool promising =
        row_bar == row_bar && column_bar == column_bar && excess - error < fmax(row_bar, column_bar) * scale;
    double least = 0, bar = 0;
    bool sure = true;  // a pair may set a bar only if its own score is surely not under that bar
    if (promising) {
      least = fmax((excess - error) / scale, 0.), bar = bar_for((excess + error) / scale);
      sure = bar <= least && (!NORMALIZE || error < scale);  // a scale that underflowed tells nothing
    }
    const unsigned doubtful = __ballot_sync(ALL, !sure);
    for (unsigned left = doubtful; left; left &= left - 1) {
      const int other = __ffs(left) - 1;
      const double exact = direct_score(rows, columns, i + other, j + other, window, lane);
      if (lane == other) least = exact, bar = bar_for(exact);
    }
    if (promising && least < row_bar) atomicMin(&row_best.keys[row], make_key(bar, column_best.origin + column));
    if (promising && least < column_bar) atomicMin(&column_best.keys[column], make_key(bar, row_best.origin + row));
    if (doubtful) return i + WARP;

    carried += __shfl_sync(ALL, change, WARP - 1);
    carried_error = __shfl_sync(ALL, drift, WARP - 1);
  }
  return i;
}

#define ARRAY const double* __restrict__
#define BOTH_WINDOWS                                                                                         \
  ARRAY row_samples, ARRAY row_offset, ARRAY row_norm, ARRAY row_df, ARRAY row_dg, ARRAY samples, ARRAY offset, \
      ARRAY norm, ARRAY df, ARRAY dg

__device__ __forceinline__ int warp_number() { return blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP; }

extern "C" __global__ void __launch_bounds__(THREADS, 8)
    refine_runs(BOTH_WINDOWS, ARRAY row_bar, Key* row_keys, int row_origin, ARRAY bar, Key* keys, int origin,
                const int* __restrict__ runs, int count, int window, double scale_error, double sum_error) {
  if (warp_number() >= count) return;
  const Windows rows{row_samples, row_offset, row_norm, row_df, row_dg}, columns{samples, offset, norm, df, dg};
  const Offers row_best{row_bar, row_keys, row_origin}, column_best{bar, keys, origin};
  const int* run = runs + 3ll * warp_number();
  const int diagonal = run[1] - run[0], stop = run[0] + run[2];
  for (int i = run[0]; i < stop;)
    i = walk(rows, columns, row_best, column_best, i, i + diagonal, stop, window, scale_error, sum_error,
             threadIdx.x % WARP);
}

// A thread owns one window, and takes its best offer.
extern "C" __global__ void __launch_bounds__(THREADS)
    accept_offers(const Key* __restrict__ keys, double* bar, long long* neighbor, int count) {
  const int i = blockIdx.x * THREADS + threadIdx.x;
  if (i >= count || keys[i] == NO_KEY) return;
  const double offered = __longlong_as_double((keys[i] & ~NEIGHBOR_MASK) >> 1);
  if (offered < bar[i]) {
    bar[i] = offered > 0 ? offered : SETTLED;
    neighbor[i] = keys[i] & NEIGHBOR_MASK;
  }
}

// A warp owns one pair.
extern "C" __global__ void __launch_bounds__(THREADS)
    score_pairs(BOTH_WINDOWS, const int* __restrict__ pairs, int count, int window, double* out) {
  const int pair = warp_number(), lane = threadIdx.x % WARP;
  if (pair >= count) return;
  const Windows rows{row_samples, row_offset, row_norm, row_df, row_dg}, columns{samples, offset, norm, df, dg};
  const double score = direct_score(rows, columns, pairs[2ll * pair], pairs[2ll * pair + 1], window, lane);
  if (lane == 0) out[pair] = score;
}
