// The float32 screen. A block owns one strip of diagonals in one band of rows.
// A thread owns HELD diagonals, STRIDE apart, so that each step reuses all but one of its columns.
// HELD is odd, which keeps the threads' reads of shared memory in different banks.

constexpr int STRIP = THREADS * HELD;
constexpr int CHUNK = DRIFT_STEPS;                    // steps between two stagings
constexpr int STAGED = STRIP + (CHUNK - 1) * STRIDE;  // columns that a chunk touches
// Steps that pass or fail together: the refine takes 32 pairs at a time anyway.
constexpr int UNROLLED = STRIDE >= 32 ? 1 : STRIDE == 1 ? CHUNK : 32 / STRIDE;
constexpr int RESIDENT = STRIDE < 64 ? 4 : 3;  // blocks on a multiprocessor: the most that causes no spills
static_assert(THREADS % STRIDE == 0 && THREADS >= CHUNK, "threads must cover whole blocks and a chunk's rows");

__device__ __forceinline__ float infinity() { return __int_as_float(0x7f800000); }
__device__ __forceinline__ float not_a_number() { return __int_as_float(0x7fffffff); }

// A measure keeps a bound on each diagonal. Its terms for one block of windows are a float4, and a block
// passes when its margin has the sign bit set. A block that takes no part has a NaN among its terms, and
// CUDA arithmetic gives every NaN result a clear sign bit. Indices are clamped, so loads need no branch.

// The bound never falls below the true covariance: each rounding error is added before it happens.
struct Cores {
  const float *first, *rise, *opening, *df, *dg, *drift, *norm, *limit;
  int count;
  static constexpr bool drifts = true;

  __device__ float first_entry(int i) const { return i < count ? first[i] : 0.f; }
  __device__ float opening_term(int i) const { return rise[i]; }
  __device__ float opening_error(int i) const { return i < count ? opening[i] : 0.f; }
  __device__ float drift_error(int i) const { return drift[unsigned(min(i, count - 1))]; }
  __device__ float4 terms(int i) const {
    const unsigned at = min(i, count - 1);
    const float least = limit[at], size = norm[at];
    const float length = i < count && least == least ? size : not_a_number();
    return make_float4(df[at], dg[at], length, least * length);
  }

  __device__ void open(float& bound, float row_entry, float& column_entry, float, float column_rise) const {
    bound = fmaf(row_entry, column_entry, bound);
    column_entry += column_rise;
  }
  __device__ int margin(float bound, float4 row, float4 column) const {
    return __float_as_int(fmaf(row.w, column.z, -bound)) | __float_as_int(fmaf(column.w, row.z, -bound));
  }
  __device__ float step(float bound, float4 row, float4 column) const {
    return fmaf(row.y, column.x, fmaf(row.x, column.y, bound));
  }
};

// The bound never exceeds the squared distance: squares enter discounted and leave in full.
struct Levels {
  const float *level, *limit;
  int count, span;
  float keep;
  static constexpr bool drifts = false;

  __device__ float first_entry(int) const { return 0.f; }
  __device__ float opening_term(int i) const { return level[i]; }
  __device__ float4 terms(int i) const {
    const unsigned at = min(i, count - 1);
    const float most = limit[at];
    const float one = i < count && most == most ? 1.f : not_a_number();
    return make_float4(level[at], level[at + span], one, most * one);
  }

  __device__ void open(float& bound, float, float&, float row_level, float column_level) const {
    const float entering = column_level - row_level;
    bound = fmaf(entering * keep, entering, bound);
  }
  __device__ int margin(float bound, float4 row, float4 column) const {
    return __float_as_int(fmaf(-row.w, column.z, bound)) | __float_as_int(fmaf(-column.w, row.z, bound));
  }
  __device__ float step(float bound, float4 row, float4 column) const {
    const float leaving = column.x - row.x, entering = column.y - row.y;
    return fmaf(entering * keep, entering, fmaf(-leaving, leaving, bound));
  }
};

struct Stage {
  float4 columns[STAGED], rows[CHUNK];
  float column_drift[STRIP];
};

// Start each of a thread's diagonals from the cores at row i and columns j + own + t * STRIDE.
template <class Side>
__device__ __forceinline__ void open_band(const Side& rows, const Side& columns, int i, int j, int own, int segments,
                                          Stage& stage, float (&bound)[HELD]) {
  float* const column_terms = reinterpret_cast<float*>(stage.columns);
  float* const row_terms = reinterpret_cast<float*>(stage.rows);
  const unsigned end = columns.count + (segments - 1) * STRIDE;
  float row_entry = rows.first_entry(i), column_entry[HELD];
#pragma unroll
  for (int t = 0; t < HELD; t++) bound[t] = 0.f, column_entry[t] = columns.first_entry(j + own + t * STRIDE);

  for (int done = 0; done < segments; done += CHUNK) {
    for (int c = threadIdx.x; c < STAGED; c += THREADS) {
      const unsigned place = j + done * STRIDE + c;
      column_terms[c] = place < end ? columns.opening_term(place) : 0.f;
    }
    if (threadIdx.x < CHUNK && done + threadIdx.x < segments)
      row_terms[threadIdx.x] = rows.opening_term(i + (done + threadIdx.x) * STRIDE);
    __syncthreads();
    float held[HELD + CHUNK - 1];
#pragma unroll
    for (int t = 0; t < HELD + CHUNK - 1; t++) held[t] = column_terms[own + t * STRIDE];
#pragma unroll
    for (int k = 0; k < CHUNK; k++) {
      if (done + k >= segments) break;
      const float row_term = row_terms[k];
#pragma unroll
      for (int t = 0; t < HELD; t++) rows.open(bound[t], row_entry, column_entry[t], row_term, held[k + t]);
      row_entry += row_term;
    }
    __syncthreads();
  }

  if constexpr (Side::drifts) {
#pragma unroll
    for (int t = 0; t < HELD; t++)  // an overflow may have left NaN, which fminf drops
      bound[t] = fminf(fmaf(rows.opening_error(i), columns.opening_error(j + own + t * STRIDE), bound[t]), infinity());
  }
}

struct Queue {
  int* runs;
  // Runs in the low half, and their pairs over 64 in the high half. It goes on past `capacity`, so that the
  // host can tell and retry.
  unsigned long long* count;
  int capacity;

  // `run` holds its first step in the high half and the step after its last in the low half.
  __device__ void push(int run, int i, int j) const {
    const int skipped = (run >> 16) * STRIDE, length = (run & 0xffff) * STRIDE - skipped;
    const unsigned place = atomicAdd(count, (length + 32ull) / 64 << 32 | 1);
    if (place >= capacity) return;
    runs[3 * place] = i + skipped;
    runs[3 * place + 1] = j + skipped;
    runs[3 * place + 2] = length;
  }
};

template <class Side>
__device__ __forceinline__ void screen(const Side& rows, const Side& columns, int segments, int band_steps, int bridge,
                                       const int* strips, int strip_count, int first_piece, const Queue& queue) {
  __shared__ Stage stage;
  const int piece = first_piece + blockIdx.x;
  const int i = piece / strip_count * band_steps * STRIDE, j = i + strips[piece % strip_count];
  const int steps = min(band_steps, (min(rows.count - i, columns.count - j) + STRIDE - 1) / STRIDE);
  if (steps <= 0) return;
  const int own = threadIdx.x % STRIDE + threadIdx.x / STRIDE * HELD * STRIDE;  // this thread's first diagonal

  float bound[HELD];
  open_band(rows, columns, i, j, own, segments, stage, bound);
  int open_run[HELD] = {};

  for (int done = 0; done < steps; done += CHUNK) {
    const int row = i + done * STRIDE, column = j + done * STRIDE;
#pragma unroll
    for (int first = 0; first < STAGED; first += THREADS) {
      const int c = first + threadIdx.x;
      if (first + THREADS <= STAGED || c < STAGED) stage.columns[c] = columns.terms(column + c);
    }
    if (threadIdx.x < CHUNK) stage.rows[threadIdx.x] = rows.terms(row + threadIdx.x * STRIDE);
    if constexpr (Side::drifts) {
#pragma unroll
      for (int t = 0; t < HELD; t++)
        stage.column_drift[threadIdx.x + t * THREADS] = columns.drift_error(column + threadIdx.x + t * THREADS);
    }
    __syncthreads();

    if constexpr (Side::drifts) {
      const float row_drift = rows.drift_error(row);
#pragma unroll
      for (int t = 0; t < HELD; t++) bound[t] = fmaf(row_drift, stage.column_drift[own + t * STRIDE], bound[t]);
    }
    float4 held[HELD + CHUNK - 1];  // only HELD of them are live at a time
    unsigned passed[HELD] = {}, signs[HELD];
#pragma unroll
    for (int t = 0; t < HELD - 1; t++) held[t] = stage.columns[own + t * STRIDE];
#pragma unroll
    for (int k = 0; k < CHUNK; k++) {
      const float4 row_terms = stage.rows[k];
      held[k + HELD - 1] = stage.columns[own + (k + HELD - 1) * STRIDE];
#pragma unroll
      for (int t = 0; t < HELD; t++) {
        signs[t] = (k % UNROLLED ? signs[t] : 0) | rows.margin(bound[t], row_terms, held[k + t]);
        if (k % UNROLLED == UNROLLED - 1) passed[t] = __funnelshift_l(signs[t], passed[t], 1);
        bound[t] = rows.step(bound[t], row_terms, held[k + t]);
      }
    }

    unsigned any = 0;  // most chunks pass nothing, and then take one branch
#pragma unroll
    for (int t = 0; t < HELD; t++) any |= passed[t];
#pragma unroll
    for (int t = 0; t < HELD; t++) {
      if (!any) break;
      if (!passed[t]) continue;
      const int first = done + CHUNK - (32 - __clz(passed[t])) * UNROLLED;  // earlier steps are higher bits
      const int after = done + CHUNK - (__ffs(passed[t]) - 1) * UNROLLED;
      if (open_run[t] && first - (open_run[t] & 0xffff) > bridge) {
        queue.push(open_run[t], i, j + own + t * STRIDE);
        open_run[t] = 0;
      }
      open_run[t] = (open_run[t] ? open_run[t] & ~0xffff : first << 16) | after;
    }
    __syncthreads();
  }
#pragma unroll
  for (int t = 0; t < HELD; t++)
    if (open_run[t]) queue.push(open_run[t], i, j + own + t * STRIDE);
}

#define ARRAY const float* __restrict__
#define GRID_AND_QUEUE                                                                                    \
  int rows, int columns, int segments, int steps, int bridge, const int *strips, int strip_count, int first_piece, \
      int *runs, unsigned long long *count, int capacity

#if NORMALIZE
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    screen_strips(ARRAY row_first, ARRAY row_rise, ARRAY row_opening, ARRAY row_df, ARRAY row_dg, ARRAY row_drift,
                  ARRAY row_norm, ARRAY row_limit, ARRAY first, ARRAY rise, ARRAY opening, ARRAY df, ARRAY dg,
                  ARRAY drift, ARRAY norm, ARRAY limit, GRID_AND_QUEUE) {
  screen(Cores{row_first, row_rise, row_opening, row_df, row_dg, row_drift, row_norm, row_limit, rows},
         Cores{first, rise, opening, df, dg, drift, norm, limit, columns}, segments, steps, bridge, strips,
         strip_count, first_piece, Queue{runs, count, capacity});
}
#else
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    screen_strips(ARRAY row_level, ARRAY row_limit, ARRAY level, ARRAY limit, float keep, GRID_AND_QUEUE) {
  screen(Levels{row_level, row_limit, rows, segments * STRIDE, keep},
         Levels{level, limit, columns, segments * STRIDE, keep}, segments, steps, bridge, strips, strip_count,
         first_piece, Queue{runs, count, capacity});
}
#endif
