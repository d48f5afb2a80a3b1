// Rounds features to bytes, in the blocks that kernels/lists.py describes. A warp owns one block of series,
// and a lane two of its series.

constexpr int OWNED = BLOCK / WARP;

extern "C" __global__ void __launch_bounds__(THREADS)
    encode_blocks(const float* __restrict__ features, const double* __restrict__ sizes, int count,
                  const long long* __restrict__ ends, int stages, int* words, float* scales, float* squared_errors,
                  float* squared_tails, float* extremes) {
  const int lane = threadIdx.x % WARP, block = blockIdx.x * WARPS + threadIdx.x / WARP, width = ends[stages - 1];
  if (block * BLOCK >= count) return;
  words += block * (long long)BLOCK * (width / 4 + stages);

  const float* rows[OWNED];
  bool present[OWNED];
  double errors[OWNED] = {}, tails[OWNED];
#pragma unroll
  for (int own = 0; own < OWNED; own++) {
    // A lane with no series repeats the last one, which changes no maximum.
    const int wanted = block * BLOCK + own * WARP + lane, series = min(wanted, count - 1);
    rows[own] = features + series * (long long)width, present[own] = wanted < count;
    tails[own] = sizes[series] * sizes[series];
  }

  for (int i = 0; i < GROUP; i++) {
    const float least = -warp_max(max(-rows[0][i], -rows[1][i])), greatest = warp_max(max(rows[0][i], rows[1][i]));
    if (lane == 0) extremes[2 * block * GROUP + i] = least, extremes[(2 * block + 1) * GROUP + i] = greatest;
  }

  for (int stage = 0, start = 0; stage < stages; start = ends[stage++]) {
    const int end = ends[stage];
    float peak = LEAST_LENGTH;
    for (int i = start; i < end; i++) peak = max(peak, max(fabsf(rows[0][i]), fabsf(rows[1][i])));
    const float scale = warp_max(peak) / LARGEST_CODE, inverse = 1 / scale;

#pragma unroll
    for (int own = 0; own < OWNED; own++) {
      int* column = words + stage * BLOCK + own * WARP + lane;
      int coded = 0;
      for (int i = start; i < end; i += 4) {
        unsigned word = 0;
#pragma unroll
        for (int part = 0; part < 4; part++) {
          const float value = rows[own][i + part], code = rintf(value * inverse), miss = fmaf(code, -scale, value);
          coded += int(code * code), errors[own] += miss * miss, tails[own] -= value * value;
          word |= unsigned(present[own] * int(code) + 128) << 8 * part;
        }
        column[(i / 4 + 1) * BLOCK] = word;
      }
      column[start / 4 * BLOCK] = present[own] ? __float_as_int(coded * scale * scale) : 0x7f800000;
    }

    const double error = warp_max(max(errors[0], errors[1])), tail = warp_max(max(max(tails[0], tails[1]), 0.0));
    const int place = block * stages + stage;
    if (lane == 0) scales[place] = scale, squared_errors[place] = error, squared_tails[place] = tail;
  }
}
