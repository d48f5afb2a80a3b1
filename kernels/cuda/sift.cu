// The filter of an archive search. A *visit* is one query in one list. docs/exactness.md proves the limits,
// and kernels/cpu/aim.py computes the same ones.

// A warp owns one visit, and a lane every 32nd word of its codes. For each stage, `terms` gets
// (-2 times the value of a code, limit, slope).
extern "C" __global__ void __launch_bounds__(THREADS)
    aim_visits(const int* __restrict__ visits, int count, const double* __restrict__ bars,
               const double* __restrict__ values, const double* __restrict__ features,
               const double* __restrict__ sizes, int width, double feature_drift, const long long* __restrict__ ends,
               int stages, const double* __restrict__ units, const double* __restrict__ centres,
               const double* __restrict__ anchors, const double* __restrict__ radii, const double* __restrict__ tails,
               int* codes, float* terms) {
  const int lane = threadIdx.x % WARP, feature_count = ends[stages - 1];
  const long long visit = blockIdx.x * WARPS + threadIdx.x / WARP;
  if (visit >= count) return;
  const long long list = visits[2 * visit], query = visits[2 * visit + 1];
  const double unit = units[list], radius = radii[list], error = (width + 64) * UNIT64;
  double inverse = 1 / unit, whole = 0;
  for (int i = lane; i < width; i += WARP) {
    const double apart = (values[query * width + i] - centres[list * width + i]) * inverse;
    whole = fma(apart, apart, whole);
  }
  whole = warp_sum(whole);

  const double distance = sqrt(whole), drift = feature_drift * (2 * sizes[query] * inverse + distance) + LEAST_LENGTH;
  const double reach = bars[query] * inverse * (1 + 8 * UNIT64) + drift;
  const bool too_far = max(min(distance, 0x1p500) * (1 - error) - radius - LEAST_REACH, 0.0) * unit >= bars[query];
  const bool in_range = distance + drift < FARTHEST_QUERY, usable = in_range && reach < 4 * FARTHEST_QUERY;
  if (!in_range) inverse = 0;

  const double *own = features + query * feature_count, *anchor = anchors + list * feature_count;
  double coded = 0, missed = 0, exact = 0;
  for (int stage = 0, start = 0; stage < stages; start = ends[stage++]) {
    const int end = ends[stage];
    double peak = 0;
    for (int i = start + lane; i < end; i += WARP) peak = max(peak, fabs(own[i] - anchor[i]));
    const double scale = float(max(warp_max(peak) * inverse, LEAST_LENGTH) / LARGEST_CODE), steps = 1 / scale;
    for (int i = start + 4 * lane; i < end; i += 4 * WARP) {
      unsigned word = 0;
#pragma unroll
      for (int part = 0; part < 4; part++) {
        const double value = (own[i + part] - anchor[i + part]) * inverse, code = rint(value * steps);
        const double kept = code * scale, miss = value - kept;
        coded = fma(kept, kept, coded), missed = fma(miss, miss, missed), exact = fma(value, value, exact);
        word |= (unsigned(int(code)) & 255) << 8 * part;
      }
      codes[(visit * feature_count + i) / 4] = word;
    }

    const double kept_norm = warp_sum(coded), miss_norm = sqrt(warp_sum(missed)), exact_norm = warp_sum(exact);
    const double seen = sqrt(exact_norm) + drift, own_tail = sqrt(max(whole * (1 - 4 * error) - seen * seen, 0.0));
    const double unread = max(own_tail - tails[list * stages + stage], 0.0), wider = reach + miss_norm;
    const double slack = CODE_SUM_ERROR * min(kept_norm, 4 * sqrt(kept_norm) * radius) + 8 * error * whole;
    const double limit = min(wider * wider - kept_norm, reach * reach - exact_norm + 2 * miss_norm * radius) -
                         unread * unread + slack;
    if (lane == 0) {
      const float infinity = __int_as_float(0x7f800000);
      float* out = terms + 3 * (visit * stages + stage);
      out[0] = -2 * scale;
      out[1] = too_far ? -infinity : usable ? float(limit + CODE_SUM_ERROR * fabs(limit)) : infinity;
      out[2] = usable ? float(2 * (1 + CODE_SUM_ERROR) * wider) : 0;
    }
  }
}

__device__ __forceinline__ int add_byte_products(int a, int b, int sum) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 610
  return __dp4a(a, b, sum);
#else
  for (int shift = 0; shift < 32; shift += 8) sum += (signed char)(a >> shift) * (signed char)(b >> shift);
  return sum;
#endif
}

// A thread block owns one piece: up to TEAM visits to one list, and a range of the list's blocks of series.
// A warp takes every fourth of those blocks, and a lane two adjacent series. Passing (query, row) pairs go in
// `queue`, as far as it has room. `counters` gets their number, and then the pairs that reached each stage.
extern "C" __global__ void __launch_bounds__(THREADS)
    sift_blocks(const int* __restrict__ pieces, const int* __restrict__ visits, const int* __restrict__ codes,
                const float* __restrict__ terms, const long long* __restrict__ ends, int stages,
                const int* __restrict__ words, const int* __restrict__ positions, const float* __restrict__ scales,
                const float* __restrict__ errors, int* queue, int capacity, unsigned long long* counters) {
  const int lane = threadIdx.x % WARP, word_count = ends[stages - 1] / 4;
  const int* piece = pieces + 4 * (long long)blockIdx.x;
  const int first_visit = piece[0], team = piece[1], last_block = piece[3];
  codes += first_visit * (long long)word_count, terms += 3 * first_visit * stages;
  const unsigned wanted = __ballot_sync(ALL, lane < team && terms[3 * lane * stages + 1] > -__int_as_float(0x7f800000));
  unsigned reached = 0, reached_late = 0;  // the stage of this lane's number, and the 32nd after it

  for (int block = piece[2] + threadIdx.x / WARP; block < last_block && wanted; block += WARPS) {
    const int2* column = reinterpret_cast<const int2*>(words + block * (long long)BLOCK * (word_count + stages)) + lane;
    const int2 rows = reinterpret_cast<const int2*>(positions)[block * WARP + lane];
    const int members = __popc(__ballot_sync(ALL, rows.x >= 0)) + __popc(__ballot_sync(ALL, rows.y >= 0));
    float sums[TEAM][2] = {};
    unsigned alive = wanted, passing = 0;  // a bit for each visit, and for each visit and series of the lane

    for (int stage = 0, word = 0; stage < stages && alive; stage++) {
      reached += stage == lane ? members * __popc(alive) : 0;
      reached_late += stage == lane + WARP ? members * __popc(alive) : 0;
      const int2 norms = *column;
      column += WARP;
      int products[TEAM][2] = {};
      for (const int end = ends[stage] / 4; word < end; word += 4) {
        int2 series[4];
#pragma unroll
        for (int i = 0; i < 4; i++, column += WARP)
          series[i] = {int(column->x ^ 0x80808080), int(column->y ^ 0x80808080)};
#pragma unroll
        for (int visit = 0; visit < TEAM; visit++) {
          if (!(alive >> visit & 1)) continue;
          const int4 four = *reinterpret_cast<const int4*>(codes + visit * word_count + word);
          const int query[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
          for (int i = 0; i < 4; i++) {
            products[visit][0] = add_byte_products(series[i].x, query[i], products[visit][0]);
            products[visit][1] = add_byte_products(series[i].y, query[i], products[visit][1]);
          }
        }
      }

      const float scale = scales[block * stages + stage], error = errors[block * stages + stage];
      const float shrink = 1 - CODE_SUM_ERROR;
      const float shrunk[2] = {__int_as_float(norms.x) * shrink, __int_as_float(norms.y) * shrink};
      passing = 0;
#pragma unroll
      for (int visit = 0; visit < TEAM; visit++) {
        if (!(alive >> visit & 1)) continue;
        const float* own = terms + 3 * (visit * stages + stage);
        const float factor = own[0] * scale, threshold = own[1] + (own[2] + error) * error;
#pragma unroll
        for (int i = 0; i < 2; i++) {
          sums[visit][i] = fmaf(products[visit][i], factor, sums[visit][i] + shrunk[i]);
          passing |= unsigned(sums[visit][i] < threshold) << (2 * visit + i);
        }
        if (!__ballot_sync(ALL, passing >> 2 * visit)) alive &= ~(1u << visit);
      }
    }

    if (passing) {
      for (auto place = atomicAdd(counters, 0ull + __popc(passing)); passing && place < capacity; place++) {
        const int bit = __ffs(passing) - 1;
        passing &= passing - 1;
        queue[2 * place] = visits[2 * (first_visit + bit / 2) + 1], queue[2 * place + 1] = bit % 2 ? rows.y : rows.x;
      }
    }
  }
  if (reached) atomicAdd(counters + 1 + lane, 0ull + reached);
  if (reached_late) atomicAdd(counters + 1 + WARP + lane, 0ull + reached_late);
}
