// Distances between whole series, as kernels/pairs.py defines them. A thread owns one pair. It keeps ROWS rows
// of the table in registers and sweeps them across the band, so any length and band take the same code.

constexpr int ROWS = MEASURE == RANGES ? 8 : 16;
constexpr bool MATCHING = MEASURE == LCSS;
constexpr int PARTS = MEASURE == RANGES ? 2 : 1;  // numbers for a sample of a channel

enum Place { MIDDLE, EDGE, END };  // in the band for all rows; not for all; and the same in the table's last rows

// `min` of two doubles takes several more instructions, to deal with NaN.
__device__ __forceinline__ REAL lesser(REAL a, REAL b) { return sizeof(REAL) == 4 ? min(a, b) : a < b ? a : b; }

struct Table {
  const REAL* own;
  long long stride;  // between a thread's values in the scratch
  int channels, length, least, most;
  REAL epsilon, outside, samples[ROWS], tops[ROWS], left[ROWS];
  // The sweep is at column j of the rows from i. Pointers move with it, which saves multiplying by `stride`.
  int i, j, stop;
  REAL *place, corner, next_up, next_value;
  const REAL* column;

  __device__ __forceinline__ void start_rows(int first, REAL* above, const REAL* other, int width) {
    i = first, j = max(i + least, 0), stop = min(i + ROWS + most, width);
    place = above + (j + 1) * stride, column = other + j * channels * stride;
    corner = i ? place[-stride] : 0, next_up = *place, next_value = *column;
#pragma unroll
    for (int r = 0; r < ROWS; r++) left[r] = outside, samples[r] = sample(i + r, 0), tops[r] = sample(i + r, PARTS - 1);
  }

  __device__ __forceinline__ REAL sample(int row, int c) const { return own[c * length + min(row, length - 1)]; }

  static __device__ __forceinline__ REAL gap(REAL value, REAL top, REAL own_value, REAL own_top) {
    return MEASURE == RANGES ? max(max(value - own_top, own_value - top), REAL(0)) : value - own_value;
  }

  // Advance the rows to column j. At an EDGE, `inside` has a bit for each of them that is in the band.
  template <Place PLACE>
  __device__ __forceinline__ REAL step(REAL value, REAL up, REAL diagonal, unsigned inside) {
    REAL costs[ROWS];
    const REAL top = PARTS == 2 ? column[stride] : value;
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
      const REAL best = lesser(lesser(diagonal - (MATCHING && fabs(costs[r]) <= epsilon), left[r]), up);
      const REAL cell = MATCHING ? best : ONE_CHANNEL ? fma(costs[r], costs[r], best) : costs[r] + best;
      diagonal = left[r];
      // Rows past the end hand on what is above them.
      if (PLACE != END || i + r < length) up = PLACE == MIDDLE || inside >> r & 1 ? cell : outside;
      left[r] = up;
    }
    return up;
  }

  // Each place has a loop of its own, so that the middle of the band pays for no choices.
  template <Place PLACE>
  __device__ __forceinline__ void sweep(int until) {
    constexpr int UNROLLED = PLACE == MIDDLE && ONE_CHANNEL ? 2 : 1;  // two columns at a time need no copies of `left`
#pragma unroll UNROLLED
    for (; j < min(until, stop); j++, place += stride, column += channels * stride) {
      const REAL up = next_up, value = next_value;
      // Each column's loads start a column early, which hides their wait.
      if (j + 1 < stop) next_up = place[stride], next_value = column[channels * stride];
      const unsigned inside = (2u << min(j - i - least, ROWS - 1)) - (1u << max(j - i - most, 0));
      *place = step<PLACE>(value, up, corner, inside);
      corner = up;
    }
  }
};

// The pairs are a list, or if `width` is not 0, a matrix of that width from (first_row, first_column).
// `scratch` has a column for each pair: room for the second series of the longest pair, and for a row of its table.
// A launch goes on from the last one, through the rows `from` to `to`, which are multiples of ROWS.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
    pair_totals(const REAL* __restrict__ row_values, const long long* __restrict__ row_starts,
                const long long* __restrict__ row_lengths, const long long* __restrict__ row_bands,
                const REAL* __restrict__ column_values, const long long* __restrict__ column_starts,
                const long long* __restrict__ column_lengths, const long long* __restrict__ column_bands, int channels,
                const int* __restrict__ pairs, int first_row, int first_column, int width, int count, REAL epsilon,
                int from, int to, REAL* scratch, REAL* out) {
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
  if (from == 0) {
    for (int c = 0; c < channels; c++)
      for (int j = 0; j < b; j++) other[(j * channels + c) * stride] = source[c * b + j];
    for (int j = 0; j <= b; j++) above[j * stride] = outside;
  }

  const int band = max(row_bands[row], column_bands[series]);
  const int least = -band - max(a - b, 0), most = band + max(b - a, 0);
  Table table{own, stride, ONE_CHANNEL ? PARTS : channels, a, least, most, epsilon, outside};
  for (int i = from; i < min(a, to); i += ROWS) {
    table.start_rows(i, above, other, b);
    if (i + ROWS > a) {
      table.sweep<END>(b);
    } else {
      table.sweep<EDGE>(i + least + ROWS - 1);
      table.sweep<MIDDLE>(i + most + 1);
      table.sweep<EDGE>(b);
    }
  }
  out[pair] = above[b * stride];
}
