// The profile of several channels, in float64. A block owns THREADS diagonals in one band of rows, and a thread
// owns one of them, with a running sum for each channel. A sum is opened, or opened afresh, only when a pair looks
// promising and the sum's error could matter. Bars are only read, and offers meet in an atomic minimum.

constexpr int UNROLLED = CHANNELS <= 12 ? CHANNELS : 1;  // the sums of more channels would not fit in registers

struct Side {
  Windows windows;
  const double *inverse, *base, *weight, *bars;
  Key* keys;
  const int* places;
  int pitch, width;
};

// For each count of channels, the total of so many distances in ranked order.
__device__ __forceinline__ void add_up(const double (&least)[CHANNELS], int fixed, double sign,
                                       double (&totals)[CHANNELS]) {
#pragma unroll UNROLLED
  for (int c = 0; c < CHANNELS; c++) {
    double value = sqrt(least[c]) * sign;
#pragma unroll UNROLLED
    for (int earlier = 0; earlier < c; earlier++) {
      const double held = totals[earlier];
      if (earlier >= fixed && value < held) totals[earlier] = value, value = held;
    }
    totals[c] = value;
  }
  double total = 0;
#pragma unroll UNROLLED
  for (int c = 0; c < CHANNELS; c++) totals[c] = total = fma(totals[c], sign, total);
}

#define ARRAY const double* __restrict__
#define SIDE(s)                                                                                                 \
  ARRAY s##samples, ARRAY s##offset, ARRAY s##norm, ARRAY s##df, ARRAY s##dg, ARRAY s##inverse, ARRAY s##base, \
      ARRAY s##weight, int s##pitch, int s##count, ARRAY s##bars, Key* s##keys, const int* s##places, int s##width
#define SIDE_OF(s)                                                                                       \
  Side{{s##samples, s##offset, s##norm, s##df, s##dg}, s##inverse, s##base, s##weight, s##bars, s##keys, \
       s##places, s##pitch, s##width}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    join_channels(SIDE(row_), SIDE(column_), const int* __restrict__ diagonals, int diagonal_count, int first_piece,
                  int band, int window, int fixed, double sign, double scale_error, double sum_error) {
  const Side rows = SIDE_OF(row_), columns = SIDE_OF(column_);
  const int lane = threadIdx.x % WARP, piece = first_piece + blockIdx.x, first = piece / diagonal_count * band;
  const int diagonal = diagonals[piece % diagonal_count] + threadIdx.x;
  const int stop = min(min(first + band, row_count), column_count - (diagonal - lane));  // the same for a whole warp

  double carried[CHANNELS], carried_error[CHANNELS], least[CHANNELS], totals[CHANNELS];
#pragma unroll UNROLLED
  for (int c = 0; c < CHANNELS; c++) carried[c] = 0, carried_error[c] = UNOPENED;

  for (int row = first; row < stop; row++) {
    const int column = row + diagonal;
    unsigned long long in_doubt = 0;  // a bit for each channel
#pragma unroll UNROLLED
    for (int c = 0; c < CHANNELS; c++) {
      const int i = row + c * rows.pitch, j = column + c * columns.pitch;
#if NORMALIZE
      const double scale = rows.inverse[i] * columns.inverse[j];
      // With a flat window, the bases alone are the exact score.
      const double error = rows.inverse[i] && columns.inverse[j] ? fma(carried_error[c], scale, scale_error) : 0;
#else
      const double scale = -1, error = carried_error[c];
#endif
      const double bases = rows.base[i] + columns.base[j];
      least[c] = fmax(bases - carried[c] * scale - error, 0.);
      const bool sure =
          NORMALIZE ? error * error <= CHANNEL_GAP * CHANNEL_GAP * least[c] : error <= CHANNEL_GAP * least[c];
      in_doubt |= Key(!sure && isfinite(bases)) << c;
    }
    add_up(least, fixed, sign, totals);
    bool promising = false;  // two comparisons take fewer instructions than `fmax` of doubles
#pragma unroll UNROLLED
    for (int c = 0; c < CHANNELS; c++)
      promising |=
          (totals[c] < rows.bars[row + c * rows.width]) | (totals[c] < columns.bars[column + c * columns.width]);

    if (__ballot_sync(ALL, promising && in_doubt)) {
#pragma unroll UNROLLED
      for (int c = 0; c < CHANNELS; c++) {
        const int i = row + c * rows.pitch, j = column + c * columns.pitch;
        for (unsigned left = __ballot_sync(ALL, promising && (in_doubt >> c & 1)); left; left &= left - 1) {
          const int other = __ffs(left) - 1;
          const double exact = direct_score(rows.windows, columns.windows, i, j - lane + other, window, lane);
          if (lane != other) continue;
          const double size = NORMALIZE ? rows.windows.norm[i] * columns.windows.norm[j] : 1;
          least[c] = exact, carried[c] = NORMALIZE ? (1 - exact) * size : exact;
          carried_error[c] = opening_error(exact, scale_error, sum_error) * size;
        }
      }
      add_up(least, fixed, sign, totals);
    }
    if (__ballot_sync(ALL, promising)) {
#pragma unroll UNROLLED
      for (int c = 0; c < CHANNELS; c++) {
        const double bar = fmax(totals[c] * CHANNEL_SHRINK - (NORMALIZE ? CHANNEL_GAP * (c + 1) : 0), 0.);
        const int i = row + c * rows.width, j = column + c * columns.width;
        const Key offered = ~warp_max(totals[c] < rows.bars[i] ? ~make_key(bar, columns.places[column]) : ~NO_KEY);
        if (lane == 0 && offered != NO_KEY) atomicMin(&rows.keys[i], offered);
        if (totals[c] < columns.bars[j]) atomicMin(&columns.keys[j], make_key(bar, rows.places[row]));
      }
    }

#pragma unroll UNROLLED
    for (int c = 0; c < CHANNELS; c++) {
      const int i = row + c * rows.pitch, j = column + c * columns.pitch;
      const Windows &x = rows.windows, &y = columns.windows;
#if NORMALIZE
      carried[c] += fma(x.df[i], y.dg[j], y.df[j] * x.dg[i]);
      carried_error[c] = fma(rows.weight[i], columns.weight[j], carried_error[c]);
#else
      const double entering = y.samples[j + window] - x.samples[i + window], leaving = y.samples[j] - x.samples[i];
      carried_error[c] = fma(STEP_ERROR, fma(entering, entering, fabs(carried[c])), carried_error[c]);
      carried[c] += entering * entering - leaving * leaving;
#endif
    }
  }
}
