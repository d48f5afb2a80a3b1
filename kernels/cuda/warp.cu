// Put in front of every other file. Each function needs a whole warp, and gives all its lanes the result.

constexpr int WARP = 32, WARPS = THREADS / WARP;
constexpr unsigned ALL = 0xffffffffu;

template <class T>
__device__ __forceinline__ T warp_sum(T value) {
#pragma unroll
  for (int other = WARP / 2; other > 0; other /= 2) value += __shfl_xor_sync(ALL, value, other);
  return value;
}

template <class T>
__device__ __forceinline__ T warp_max(T value) {
#pragma unroll
  for (int other = WARP / 2; other > 0; other /= 2) value = max(value, __shfl_xor_sync(ALL, value, other));
  return value;
}
