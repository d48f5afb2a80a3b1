// Envelopes, and the bounds that compare series with them. Threads run along time.

// A block owns one channel of one series. Each pass doubles the samples that a place covers, and goes from one
// half of the block's scratch to the other. A half holds `room` lows and then as many highs.
extern "C" __global__ void __launch_bounds__(THREADS)
    envelopes(const REAL* __restrict__ values, const long long* __restrict__ starts,
              const long long* __restrict__ lengths, int channels, int least, int most, int length, REAL* scratch,
              REAL* lower, REAL* upper) {
  const long long row = blockIdx.x;
  const int own = lengths[row / channels], width = most - least + 1, room = length + width - 1;
  const REAL *samples = values + starts[row / channels] + row % channels * own, inf = __int_as_float(0x7f800000);
  REAL *from = scratch + row * 4 * room, *to = from + 2 * room;

  for (int i = threadIdx.x; i < room; i += THREADS) {
    const bool inside = 0 <= i + least && i + least < own;
    from[i] = inside ? samples[i + least] : inf;
    from[room + i] = inside ? samples[i + least] : -inf;
  }
  __syncthreads();
  int covered = 1;
  for (; 2 * covered < width; covered *= 2) {
    for (int i = threadIdx.x; i < length + width - 2 * covered; i += THREADS) {
      to[i] = min(from[i], from[i + covered]);
      to[room + i] = max(from[room + i], from[room + i + covered]);
    }
    __syncthreads();
    REAL* const done = to;
    to = from, from = done;
  }
  for (int i = threadIdx.x; i < length; i += THREADS) {
    lower[row * length + i] = min(from[i], from[i + width - covered]);
    upper[row * length + i] = max(from[room + i], from[room + i + width - covered]);
  }
}

__device__ __forceinline__ REAL beyond(REAL value, REAL lower, REAL upper) {
  return value - min(max(value, lower), upper);
}

// A warp owns one pair. The envelopes of rows are `across` long, and the other two `down`.
extern "C" __global__ void __launch_bounds__(THREADS, 8)
    bound_totals(REAL epsilon, const REAL* __restrict__ row_values, const long long* __restrict__ row_starts,
                 const long long* __restrict__ row_lengths, const REAL* __restrict__ column_values,
                 const long long* __restrict__ column_starts, const long long* __restrict__ column_lengths,
                 int channels, const REAL* __restrict__ row_lower, const REAL* __restrict__ row_upper,
                 const REAL* __restrict__ inner_lower, const REAL* __restrict__ inner_upper,
                 const REAL* __restrict__ column_lower, const REAL* __restrict__ column_upper, int across, int down,
                 const int* __restrict__ pairs, int count, REAL* out) {
  const int lane = threadIdx.x % WARP;
  const long long pair = blockIdx.x * (long long)WARPS + threadIdx.x / WARP;
  if (pair >= count) return;
  const long long row = pairs[2 * pair], column = pairs[2 * pair + 1];
  const int a = BOUND == IMPROVED ? row_lengths[row] : 0, b = column_lengths[column];
  if (ONE_CHANNEL) channels = 1;
  const REAL *own = row_values + row_starts[row], *other = column_values + column_starts[column];
  row_lower += row * channels * across, row_upper += row * channels * across;
  inner_lower += row * channels * down, inner_upper += row * channels * down;
  column_lower += column * channels * down, column_upper += column * channels * down;

  REAL sum = 0, turned = 0;
  for (int j = lane; j < b; j += WARP) {
    bool near = true;
    for (int c = 0; c < channels; c++) {
      const REAL gap = beyond(other[c * b + j], row_lower[c * across + j], row_upper[c * across + j]);
      if (BOUND == REACHABLE) near &= fabs(gap) <= epsilon;
      else sum = fma(gap, gap, sum);
    }
    if (BOUND == REACHABLE) sum -= near;
  }
  for (int i = lane; i < a; i += WARP) {
    for (int c = 0; c < channels; c++) {
      const int place = c * down + i;
      const REAL value = own[c * a + i];
      const REAL lower = column_lower[place], upper = column_upper[place], gap = beyond(value, lower, upper);
      const REAL rest = beyond(value, min(lower, inner_lower[place]), max(upper, inner_upper[place]));
      turned = fma(gap, gap, turned), sum = fma(rest, rest, sum);
    }
  }
  sum = warp_sum(sum);
  if (BOUND == IMPROVED) sum = max(sum, warp_sum(turned));
  if (lane == 0) out[pair] = sum;
}
