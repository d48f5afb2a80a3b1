// Lowering the bars of an archive search without a trip to the host. A thread owns one (query, row), or one query.
// `least` has a row for each of `slots` places, in which each query keeps its least distances in order, as bits.

// A pair that is barred, or is not under its bar, gets a distance of inf. The others go down a chain of atomic
// minima, in which each place keeps the less and hands on the greater. So their order does not matter.
extern "C" __global__ void __launch_bounds__(THREADS)
    offer_pairs(const int* __restrict__ pairs, double* distances, int count, const double* __restrict__ bars,
                int queries, const long long* __restrict__ own, const unsigned char* __restrict__ removed,
                int any_removed, unsigned long long* least, int slots) {
  const int pair = blockIdx.x * THREADS + threadIdx.x;
  if (pair >= count) return;
  const int query = pairs[2 * pair], row = pairs[2 * pair + 1];
  if (!(distances[pair] < bars[query]) || row == own[query] || (any_removed && removed[row])) {
    distances[pair] = endless();
    return;
  }
  unsigned long long carried = __double_as_longlong(distances[pair]);
  for (int slot = 0; slot < slots && __longlong_as_double(carried) < endless(); slot++)
    carried = max(atomicMin(least + slot * queries + query, carried), carried);
}

// To just under the farthest neighbour, as in kernels/cpu/found.py.
extern "C" __global__ void __launch_bounds__(THREADS)
    lower_bars(const double* __restrict__ farthest, int queries, double* bars) {
  const int query = blockIdx.x * THREADS + threadIdx.x;
  if (query < queries) bars[query] = min(bars[query], farthest[query] * (1 - SCORE_GAP));
}

// Appends the pairs that may still be neighbours.
extern "C" __global__ void __launch_bounds__(THREADS)
    gather_pairs(const int* __restrict__ pairs, const double* __restrict__ distances, int count,
                 const double* __restrict__ farthest, int* kept_pairs, double* kept_distances, unsigned* counter) {
  const int pair = blockIdx.x * THREADS + threadIdx.x;
  if (pair >= count || distances[pair] == endless() || distances[pair] > farthest[pairs[2 * pair]]) return;
  const unsigned place = atomicAdd(counter, 1u);
  reinterpret_cast<int2*>(kept_pairs)[place] = reinterpret_cast<const int2*>(pairs)[pair];
  kept_distances[place] = distances[pair];
}
