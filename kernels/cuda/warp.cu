// Put in front of every other file.

constexpr int WARP = 32, WARPS = THREADS / WARP;
constexpr unsigned ALL = 0xffffffffu;

// NVRTC has no INFINITY.
__device__ __forceinline__ double endless() { return __longlong_as_double(0x7ffll << 52); }

// These need a whole warp, and give all its lanes the result.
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
