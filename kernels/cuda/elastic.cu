// Distances between whole series, as kernels/pairs.py defines them. A thread owns one pair. It keeps ROWS rows
// of the table in registers and sweeps them across the band, so any length and band take the same code.

constexpr int ROWS = MEASURE == RANGES ? 8 : 16;
constexpr bool MATCHING = MEASURE == LCSS;
constexpr int PARTS = MEASURE == RANGES ? 2 : 1;  // numbers for a sample of a channel

struct Table {
  const REAL *own, *other;  // `other` is this thread's part of the scratch, whose values are `stride` apart
  long long stride;
  int channels, length;
  REAL epsilon, outside, samples[ROWS], tops[ROWS], left[ROWS];

  __device__ __forceinline__ void start_rows(int i) {
#pragma unroll
    for (int r = 0; r < ROWS; r++) left[r] = outside, samples[r] = sample(i + r, 0), tops[r] = sample(i + r, PARTS - 1);
  }

  __device__ __forceinline__ REAL sample(int i, int c) const { return own[c * length + min(i, length - 1)]; }

  static __device__ __forceinline__ REAL gap(REAL value, REAL top, REAL own_value, REAL own_top) {
    return MEASURE == RANGES ? max(max(value - own_top, own_value - top), REAL(0)) : value - own_value;
  }

  // Advance rows i on to column j. With FENCED, only those from `first` to `last` of them are in the band.
  template <bool FENCED>
  __device__ __forceinline__ REAL step(int i, int j, REAL up, REAL diagonal, int first, int last) {
    REAL costs[ROWS];
    const REAL* column = other + j * channels * stride;
    const REAL value = *column, top = column[(PARTS - 1) * stride];
#pragma unroll
    for (int r = 0; r < ROWS; r++) costs[r] = gap(value, top, samples[r], tops[r]);
    if (!ONE_CHANNEL) {
#pragma unroll
      for (int r = 0; r < ROWS; r++) costs[r] = MATCHING ? fabs(costs[r]) : costs[r] * costs[r];
      for (int c = PARTS; c < channels; c += PARTS) {
        const int end = c + PARTS - 1;
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
          const REAL apart = gap(column[c * stride], column[end * stride], sample(i + r, c), sample(i + r, end));
          costs[r] = MATCHING ? max(costs[r], fabs(apart)) : fma(apart, apart, costs[r]);
        }
      }
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      const REAL best = min(min(diagonal - (MATCHING && fabs(costs[r]) <= epsilon), left[r]), up);
      const REAL cell = MATCHING ? best : ONE_CHANNEL ? fma(costs[r], costs[r], best) : costs[r] + best;
      diagonal = left[r];
      // Rows past the end hand on what is above them.
      if (!FENCED || i + r < length) up = !FENCED || (first <= r && r <= last) ? cell : outside;
      left[r] = up;
    }
    return up;
  }
};

// The pairs are a list, or if `width` is not 0, a matrix of that width from (first_row, first_column).
// `scratch` has a column for each pair: room for the second series of the longest pair, and for a row of its table.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
    pair_totals(const REAL* __restrict__ row_values, const long long* __restrict__ row_starts,
                const long long* __restrict__ row_lengths, const long long* __restrict__ row_bands,
                const REAL* __restrict__ column_values, const long long* __restrict__ column_starts,
                const long long* __restrict__ column_lengths, const long long* __restrict__ column_bands, int channels,
                const int* __restrict__ pairs, int first_row, int first_column, int width, int count, REAL epsilon,
                REAL* scratch, REAL* out) {
  const int pair = blockIdx.x * THREADS + threadIdx.x;
  if (pair >= count) return;
  const int row = width ? first_row + pair / width : pairs[2 * pair];
  const int series = width ? first_column + pair % width : pairs[2 * pair + 1];
  const int a = row_lengths[row], b = column_lengths[series];
  const REAL *own = row_values + row_starts[row], *source = column_values + column_starts[series];

  if (MEASURE == EUCLIDEAN) {
    REAL sum = 0;
    for (int i = 0; i < a * channels; i++) sum = fma(own[i] - source[i], own[i] - source[i], sum);
    out[pair] = sum;
    return;
  }

  const long long stride = count;
  const REAL outside = MATCHING ? 0 : __int_as_float(0x7f800000);
  REAL *above = scratch + pair, *other = above + (b + 1) * stride;
  for (int c = 0; c < channels; c++)
    for (int j = 0; j < b; j++) other[(j * channels + c) * stride] = source[c * b + j];
  for (int j = 0; j <= b; j++) above[j * stride] = outside;

  const int band = max(row_bands[row], column_bands[series]);
  const int least = -band - max(a - b, 0), most = band + max(b - a, 0);
  Table table{own, other, stride, ONE_CHANNEL ? PARTS : channels, a, epsilon, outside};
  for (int i = 0; i < a; i += ROWS) {
    const int start = max(i + least, 0), stop = min(i + ROWS + most, b);
    table.start_rows(i);
    REAL corner = i ? above[start * stride] : 0;
    for (int j = start; j < stop; j++) {
      const int first = j - i - most, last = j - i - least;
      REAL& place = above[(j + 1) * stride];
      const REAL up = place;
      if (first <= 0 && last >= ROWS - 1 && i + ROWS <= a) place = table.step<false>(i, j, up, corner, first, last);
      else place = table.step<true>(i, j, up, corner, first, last);
      corner = up;
    }
  }
  out[pair] = above[b * stride];
}
