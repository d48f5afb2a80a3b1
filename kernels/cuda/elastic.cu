// Distances between whole series, as kernels/pairs.py defines them. A thread owns one pair. It keeps ROWS rows
// of the table in registers and sweeps them across the band, so any length and band take the same code.

constexpr bool MATCHING = MEASURE == LCSS;
constexpr int PARTS = MEASURE == RANGES ? 2 : 1;  // numbers for a sample of a channel
constexpr int MOST_ROWS = MEASURE == RANGES ? 8 : 16, FEWEST_ROWS = 4;

__device__ __forceinline__ float least_of(float a, float b, float c) {
  if (MATCHING) return min(min(a, b), c);
  // Floats that are not negative are ordered as their bits, and Hopper takes the least of three integers at once.
  return __int_as_float(min(min(__float_as_int(a), __float_as_int(b)), __float_as_int(c)));
}

// `min` of two doubles takes several more instructions, to deal with NaN.
__device__ __forceinline__ double least_of(double a, double b, double c) {
  const double lesser = a < b ? a : b;
  return lesser < c ? lesser : c;
}

struct Pair {
  const REAL *own, *other;  // the series of the rows, and of the columns
  int height, width, channels, least, most;
  REAL epsilon, outside;
  // The row above a sweep, from the column before the sweep's first. So a narrow band touches only a few
  // places, which stay in cache.
  REAL* above;
  long long stride;
};

// The rows from i, at column j.
template <int ROWS>
struct Sweep {
  const Pair pair;
  int i, j, stop;
  REAL samples[ROWS], tops[ROWS], left[ROWS], corner, next_up, next_value;
  REAL *read, *written;  // column j of the row above, and of the last row. Moving them saves multiplications.

  __device__ __forceinline__ Sweep(const Pair& pair, int i) : pair(pair), i(i) {
    j = max(i + pair.least, 0), stop = min(i + ROWS + pair.most, pair.width);
    read = pair.above + pair.stride, written = read - (max(i + ROWS + pair.least, 0) - j) * pair.stride;
    corner = j ? *pair.above : i ? pair.outside : 0;
    next_up = j < i + pair.most ? *read : pair.outside, next_value = pair.other[j];
#pragma unroll
    for (int r = 0; r < ROWS; r++) left[r] = pair.outside, samples[r] = sample(r, 0), tops[r] = sample(r, PARTS - 1);
  }

  __device__ __forceinline__ REAL sample(int r, int c) const {
    return pair.own[c * pair.height + min(i + r, pair.height - 1)];
  }

  __device__ __forceinline__ REAL column(int c) const { return pair.other[c * pair.width + j]; }

  static __device__ __forceinline__ REAL gap(REAL value, REAL top, REAL own_value, REAL own_top) {
    return MEASURE == RANGES ? max(max(value - own_top, own_value - top), REAL(0)) : value - own_value;
  }

  // Advance the rows from `first` to `last`, which are known when compiling. If MASKED, any of them may be
  // outside the band or past the end.
  template <bool MASKED>
  __device__ __forceinline__ void step(int first, int last) {
    const REAL value = next_value, top = PARTS == 2 ? column(1) : value;
    REAL diagonal = first ? left[max(first - 1, 0)] : corner, up = corner = first ? pair.outside : next_up;
    // Each column's loads start a column early, which hides their wait.
    read += pair.stride;
    if (j + 1 < stop) next_value = pair.other[j + 1];
    if (!first) next_up = j + 1 < min(i + pair.most, stop) ? *read : pair.outside;

    REAL costs[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) costs[r] = gap(value, top, samples[r], tops[r]);
    if (!ONE_CHANNEL) {
#pragma unroll
      for (int r = 0; r < ROWS; r++) costs[r] = MATCHING ? fabs(costs[r]) : costs[r] * costs[r];
      for (int c = PARTS; c < pair.channels; c += PARTS) {
        const int end = c + PARTS - 1;
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
          const REAL apart = gap(column(c), column(end), sample(r, c), sample(r, end));
          costs[r] = MATCHING ? max(costs[r], fabs(apart)) : fma(apart, apart, costs[r]);
        }
      }
    }

    const unsigned inside = MASKED ? (2u << min(j - i - pair.least, ROWS - 1)) - (1u << max(j - i - pair.most, 0)) : 0;
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      if (r < first || r > last) continue;
      const REAL best = least_of(diagonal - (MATCHING && fabs(costs[r]) <= pair.epsilon), left[r], up);
      const REAL cell = MATCHING ? best : ONE_CHANNEL ? fma(costs[r], costs[r], best) : costs[r] + best;
      diagonal = left[r];
      // Rows past the end hand on what is above them.
      if (!MASKED || i + r < pair.height) up = !MASKED || inside >> r & 1 ? cell : pair.outside;
      left[r] = up;
    }
    if (MASKED ? j >= i + pair.least + ROWS - 1 : last == ROWS - 1) *written = up;
    j++, written += pair.stride;
  }

  __device__ __forceinline__ void masked(int until) {
#pragma unroll 1
    while (j < min(until, stop)) step<true>(0, ROWS - 1);
  }

  // The band is a triangle, a rectangle and a triangle. Unrolled, the triangles compute no cell in vain.
  __device__ __forceinline__ REAL run() {
    if (i + ROWS <= pair.height && pair.most - pair.least >= ROWS - 1) {
      if (!ONE_CHANNEL) masked(i + pair.least + ROWS - 1);
#pragma unroll
      for (int r = 0; r < ONE_CHANNEL * (ROWS - 1); r++)
        if (i + pair.least + r >= 0) step<false>(0, r);
      constexpr int UNROLLED = ONE_CHANNEL ? 2 : 1;  // two columns at a time need no copies of `left`
#pragma unroll UNROLLED
      while (j < min(i + pair.most, stop)) step<false>(0, ROWS - 1);
#pragma unroll
      for (int r = 0; r < ONE_CHANNEL * ROWS; r++)
        if (j < stop) step<false>(r, ROWS - 1);
    }
    masked(stop);
    return left[ROWS - 1];
  }
};

template <int ROWS>
__device__ __forceinline__ void sweep_rows(const Pair& pair, int from, int to, REAL* out) {
  for (int i = from; i < min(pair.height, to); i += ROWS) {
    const REAL total = Sweep<ROWS>(pair, i).run();
    if (i + ROWS >= pair.height) *out = total;
  }
}

// The pairs are a list, or if `width` is not 0, a matrix of that width from (first_row, first_column).
// `scratch` has a column for each pair, one longer than the longest second series.
// A launch goes on from the last one, through the rows `from` to `to`, which are multiples of MOST_ROWS.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
    pair_totals(const REAL* __restrict__ row_values, const long long* __restrict__ row_starts,
                const long long* __restrict__ row_lengths, const long long* __restrict__ row_bands,
                const REAL* __restrict__ column_values, const long long* __restrict__ column_starts,
                const long long* __restrict__ column_lengths, const long long* __restrict__ column_bands, int channels,
                const int* __restrict__ pairs, int first_row, int first_column, int width, int count, REAL epsilon,
                int from, int to, REAL* scratch, REAL* out) {
  const int thread = blockIdx.x * THREADS + threadIdx.x;
  if (thread >= count) return;
  // A warp shares the series that it loads most often: the columns', unless the rows' channels do not fit in registers.
  const int place = ONE_CHANNEL && width ? thread % (count / width) * width + thread / (count / width) : thread;
  const int row = width ? first_row + place / width : pairs[2 * place];
  const int series = width ? first_column + place % width : pairs[2 * place + 1];
  const int a = row_lengths[row], b = column_lengths[series];
  const REAL *own = row_values + row_starts[row], *other = column_values + column_starts[series];

  if (MEASURE == EUCLIDEAN) {
    REAL sum = 0;
    for (int i = 0; i < a * channels; i++) sum = fma(own[i] - other[i], own[i] - other[i], sum);
    out[place] = sum;
    return;
  }

  const int band = max(row_bands[row], column_bands[series]);
  const int least = -band - max(a - b, 0), most = band + max(b - a, 0);
  const REAL outside = MATCHING ? 0 : __int_as_float(0x7f800000);
  const Pair pair{own, other, a, b, channels, least, most, epsilon, outside, scratch + thread, count};
  if (from == 0)
    for (int j = 1; j <= min(most, b); j++) pair.above[j * pair.stride] = outside;
  if (most - least >= MOST_ROWS - 1) sweep_rows<MOST_ROWS>(pair, from, to, out + place);
  else sweep_rows<FEWEST_ROWS>(pair, from, to, out + place);
}
