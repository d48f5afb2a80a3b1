// The float64 refine. A warp owns one run; its lanes are consecutive pairs, joined by a running sum.
// Bars are only read while runs are walked, and offers meet in an atomic minimum, so the result does
// not depend on the order of the queue or of the warps.

__device__ __forceinline__ double running_sum(double value, int lane) {
#pragma unroll
  for (int shift = 1; shift < WARP; shift *= 2) {
    const double below = __shfl_up_sync(ALL, value, shift);
    if (lane >= shift) value += below;
  }
  return value;
}

__device__ __forceinline__ double bar_for(double score) {
  if (!NORMALIZE) return score * (1 - SCORE_GAP);
  const double lowered = fmax(sqrt(fmax(score, 0.)) - ROOT_GAP, 0.);
  return fmax(score - SCORE_GAP, lowered * lowered);
}

// See `Best`. Keys have the shape of the bars, and take the best offers of one launch.
struct Offers {
  const double* bar;
  Key* keys;
  const int *taken, *places;
  int width, kept, taken_rows;

  // Each row keeps the least key that reaches it and hands on the others, but for repeats of it.
  __device__ void offer(int i, double value, int neighbor, int window) const {
    for (int row = 0; row < taken_rows; row++)
      if (abs(taken[1ll * row * width + i] - neighbor) < window) return;
    Key key = make_key(value, neighbor);
    if (kept > 1 && key >= atomicMin(&keys[i], NO_KEY)) return;  // only reads: k keys are already as low
    for (int row = kept - 1; row > 0; row--) {
      const Key old = atomicMin(&keys[1ll * row * width + i], key);
      if (old == key || old == NO_KEY) return;
      key = max(old, key);
    }
    atomicMin(&keys[i], key);
  }
};

// Follow a diagonal from (i, j) until row `stop`, or until rounding matters. Returns the next row.
__device__ __forceinline__ int walk(const Windows& rows, const Windows& columns, const Offers& row_best,
                                    const Offers& column_best, int i, int j, int stop, int window, int before,
                                    int after, double scale_error, double sum_error, int lane) {
  const double start = direct_score(rows, columns, i, j, window, lane);
  const double size = NORMALIZE ? rows.norm[i] * columns.norm[j] : 1;
  double carried = NORMALIZE ? (1 - start) * size : start;  // a covariance, or a score
  double carried_error = opening_error(start, scale_error, sum_error) * size;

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
    // Shorter than `fmax`, and NaN if the column's bar is.
    const double higher_bar = row_bar > column_bar ? row_bar : column_bar;
    bool promising = row_bar == row_bar && excess - error < higher_bar * scale;
    if (promising) {
      const int apart = column_best.places[column] - row_best.places[row];
      promising = apart < -before || apart > after;
    }
    double least = 0, bar = 0;
    bool sure = true;  // a pair may set a bar only if its own score is surely not under that bar
    if (promising) {
      const double most = (excess + error) / scale;
      least = fmax((excess - error) / scale, 0.), bar = bar_for(most);
      sure = bar <= least && (!NORMALIZE || error < scale);  // a scale that underflowed tells nothing
      if (row_best.kept > 1 || column_best.kept > 1) {
        // A pair that came with two different keys would fill two rows, so it must get the key of its direct sum.
        const double blur = 2 * opening_error(most, scale_error, sum_error);
        sure = sure && make_key(bar_for(fmax(least - blur, 0.)), 0) == make_key(bar_for(most + blur), 0);
      }
    }
    const unsigned doubtful = __ballot_sync(ALL, !sure);
    for (unsigned left = doubtful; left; left &= left - 1) {
      const int other = __ffs(left) - 1;
      const double exact = direct_score(rows, columns, i + other, j + other, window, lane);
      if (lane == other) least = exact, bar = bar_for(exact);
    }
    if (promising && least < row_bar) row_best.offer(row, bar, column_best.places[column], window);
    if (promising && least < column_bar) column_best.offer(column, bar, row_best.places[row], window);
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
    refine_runs(BOTH_WINDOWS, ARRAY row_bar, Key* row_keys, const int* row_taken, const int* row_places, int row_width,
                int row_kept, int row_taken_rows, ARRAY bar, Key* keys, const int* taken, const int* places, int width,
                int kept, int taken_rows, const int* __restrict__ runs, int count, int window, int before,
                int after, double scale_error, double sum_error) {
  if (warp_number() >= count) return;
  const Windows rows{row_samples, row_offset, row_norm, row_df, row_dg}, columns{samples, offset, norm, df, dg};
  const Offers row_best{row_bar, row_keys, row_taken, row_places, row_width, row_kept, row_taken_rows};
  const Offers column_best{bar, keys, taken, places, width, kept, taken_rows};
  const int* run = runs + 3ll * warp_number();
  const int diagonal = run[1] - run[0], stop = run[0] + run[2];
  for (int i = run[0]; i < stop;)
    i = walk(rows, columns, row_best, column_best, i, i + diagonal, stop, window, before, after, scale_error, sum_error,
             threadIdx.x % WARP);
}

// A thread owns one window, and takes its best offers.
extern "C" __global__ void __launch_bounds__(THREADS)
    accept_offers(const Key* __restrict__ keys, double* bars, int* neighbors, int width, int kept) {
  const long long i = 1ll * blockIdx.x * THREADS + threadIdx.x, last = i + (kept - 1ll) * width;
  if (i >= width) return;
  for (long long from = last; from >= 0 && keys[from] != NO_KEY; from -= width) {
    const double offered = __longlong_as_double((keys[from] & ~NEIGHBOR_MASK) >> 1);
    const int neighbor = keys[from] & NEIGHBOR_MASK;
    if (!(offered < bars[i])) return;
    bool held = false;
    for (long long at = i; at <= last; at += width) held |= neighbors[at] == neighbor;
    if (held) continue;
    long long at = i;
    for (; at < last && offered < bars[at + width]; at += width)
      bars[at] = bars[at + width], neighbors[at] = neighbors[at + width];
    bars[at] = offered > 0 ? offered : SETTLED, neighbors[at] = neighbor;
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
