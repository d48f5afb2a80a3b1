// Which lists each query visits, and when. kernels/cpu/route.py follows the same rules.

// A warp owns one query, and a lane every 32nd list. `gaps` is scratch, with a row for each query.
extern "C" __global__ void __launch_bounds__(THREADS)
    route_queries(const double* __restrict__ features, const double* __restrict__ sizes, int queries,
                  int feature_count, double drift, const double* __restrict__ units,
                  const double* __restrict__ anchors, const double* __restrict__ boxes, int lists, int ranked,
                  double* gaps, double* bounds, int* ranks) {
  const int lane = threadIdx.x % WARP;
  const long long query = blockIdx.x * WARPS + threadIdx.x / WARP;
  if (query >= queries) return;
  const double *own = features + query * feature_count, size = sizes[query];
  gaps += query * lists, bounds += query, ranks += query;

  for (long long list = lane; list < lists; list += WARP) {
    const double unit = units[list], inverse = 1 / unit, *box = boxes + 2 * GROUP * list;
    double to_centre = 0, to_box = 0;
#pragma unroll 4
    for (int i = 0; i < GROUP; i++) {
      const double apart = (own[i] - anchors[list * feature_count + i]) * inverse;
      const double outside = max(fabs(apart - box[i]) - box[GROUP + i], 0.0);
      to_centre = fma(apart, apart, to_centre), to_box = fma(outside, outside, to_box);
    }
    const double bound = min(sqrt(to_box), double(FARTHEST_QUERY)) * unit * (1 - SCORE_GAP / 4) - drift * size;
    bounds[list * queries] = size == size ? max(bound, 0.0) : endless();
    ranks[list * queries] = ranked, gaps[list] = sqrt(to_centre) * unit;
  }

  for (int rank = 0; rank < ranked; rank++) {
    double gap = endless();
    int nearest = lists;
    for (int list = lane; list < lists; list += WARP)
      if (gaps[list] >= 0 && (nearest == lists || gaps[list] < gap)) gap = gaps[list], nearest = list;
    const double least = -warp_max(-gap);
    const int first = -warp_max(gap == least ? -nearest : -lists);
    if (nearest == first && first < lists) ranks[first * (long long)queries] = rank, gaps[first] = -1;
  }
}

// A warp owns one list. It writes the visits that are due to blocks `start` to `stop` of it as (list, query), and
// cuts them into the pieces that `sift_blocks` takes, if both have room. `counters` gets the number of visits,
// of pieces, and of blocks in all visits. An `optional` visit is only for a query that is short of neighbours.
extern "C" __global__ void __launch_bounds__(THREADS)
    list_visits(const double* __restrict__ bounds, const int* __restrict__ ranks, const double* __restrict__ bars,
                int queries, const long long* __restrict__ first_blocks, int first_rank, int last_rank, int optional,
                int first_list, int last_list, int first_query, int last_query, int start, int stop, int* visits,
                int most_visits, int* pieces, int most_pieces, unsigned long long* counters) {
  const int lane = threadIdx.x % WARP, list = first_list + blockIdx.x * WARPS + threadIdx.x / WARP;
  if (list >= last_list) return;
  const int first_block = first_blocks[list] + start;
  const int last_block = min(first_blocks[list + 1], first_blocks[list] + stop);
  if (first_block >= last_block) return;
  bounds += list * (long long)queries, ranks += list * (long long)queries;
  const auto is_due = [&](int query) {
    if (query >= last_query) return false;
    const int rank = ranks[query];
    const double bound = bounds[query], bar = bars[query];
    return first_rank <= rank && rank < last_rank && bound < bar && !(optional && bar < endless());
  };

  int count = 0;
#pragma unroll 8
  for (int query = first_query + lane; query < last_query; query += WARP) count += is_due(query);
  if ((count = warp_sum(count)) == 0) return;
  const long long teams = (count + TEAM - 1) / TEAM;
  const long long own_pieces = teams * ((last_block - first_block + PIECE_BLOCKS - 1) / PIECE_BLOCKS);
  const long long added = lane == 0 ? count : lane == 1 ? own_pieces : (long long)count * (last_block - first_block);
  const long long before = lane < 3 ? atomicAdd(counters + lane, 0ull + added) : 0;
  const long long first_visit = __shfl_sync(ALL, before, 0), first_piece = __shfl_sync(ALL, before, 1);
  if (first_visit + count > most_visits || first_piece + own_pieces > most_pieces) return;

#pragma unroll 8
  for (int first = first_query, place = first_visit; first < last_query; first += WARP) {
    const unsigned due = __ballot_sync(ALL, is_due(first + lane));
    if (due >> lane & 1) reinterpret_cast<int2*>(visits)[place + __popc(due & (1u << lane) - 1)] = {list, first + lane};
    place += __popc(due);
  }
  // Adjacent pieces read the same series, which are then in cache.
  for (int piece = lane; piece < own_pieces; piece += WARP) {
    const int visit = piece % int(teams) * TEAM, block = first_block + piece / int(teams) * PIECE_BLOCKS;
    reinterpret_cast<int4*>(pieces)[first_piece + piece] = {int(first_visit) + visit, min(count - visit, TEAM), block,
                                                            min(block + PIECE_BLOCKS, last_block)};
  }
}
