// The part of CUDA C++ that gpusim's kernels use, for g++. Grids and blocks have one dimension.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define UNWATCHED __attribute__((no_sanitize("thread")))

struct Index {
  unsigned x;
};
extern Index threadIdx, blockIdx;

namespace emulator {
void barrier(int line);
void* shared(int line, size_t bytes);
void before_atomic(void* address, size_t bytes);
// Wait for the whole warp, and return what each of its lanes brought.
const uint64_t* exchange(unsigned mask, uint64_t value);

template <class To, class From>
UNWATCHED To same_bits(From from) {
  To to{};
  std::memcpy(&to, &from, std::min(sizeof to, sizeof from));
  return to;
}

template <class T>
UNWATCHED T from_lane(unsigned mask, T value, unsigned lane) {
  return same_bits<T>(exchange(mask, same_bits<uint64_t>(value))[lane]);
}

template <class T, class Change>
UNWATCHED __attribute__((noinline)) T atomically(T* address, Change change, T operand) {
  before_atomic(address, sizeof(T));
  const T old = *address;
  *address = change(old, operand);
  return old;
}

// A parameter's type as NumPy spells it, so that a launch with the wrong arguments can be refused.
template <class T>
std::string spelling() {
  if constexpr (std::is_pointer_v<T>) return "*" + spelling<std::remove_cv_t<std::remove_pointer_t<T>>>();
  else return (std::is_floating_point_v<T> ? "f" : std::is_signed_v<T> ? "i" : "u") + std::to_string(sizeof(T));
}

template <class... Parameters>
const char* signature(void (*)(Parameters...)) {
  static const std::string text = ((spelling<Parameters>() + " ") + ...);
  return text.c_str();
}

template <class... Parameters, size_t... Place>
UNWATCHED void call(void (*kernel)(Parameters...), void** arguments, std::index_sequence<Place...>) {
  kernel(*static_cast<Parameters*>(arguments[Place])...);
}

template <class... Parameters>
UNWATCHED void call(void (*kernel)(Parameters...), void** arguments) {
  call(kernel, arguments, std::index_sequence_for<Parameters...>{});
}
}  // namespace emulator

#define EXPORT_KERNEL(name)                                                                     \
  extern "C" UNWATCHED void call_##name(void** arguments) { emulator::call(name, arguments); } \
  extern "C" const char* signature_##name() { return emulator::signature(name); }

#define __syncthreads() emulator::barrier(__LINE__)

template <class T>
T __shfl_sync(unsigned mask, T value, unsigned lane) {
  return emulator::from_lane(mask, value, lane % 32);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned shift) {
  const unsigned lane = threadIdx.x % 32;
  return emulator::from_lane(mask, value, lane >= shift ? lane - shift : lane);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned other) {
  return emulator::from_lane(mask, value, threadIdx.x % 32 ^ other);
}
UNWATCHED inline unsigned __ballot_sync(unsigned mask, bool vote) {
  const uint64_t* votes = emulator::exchange(mask, vote);
  unsigned ballot = 0;
  for (int lane = 0; lane < 32; lane++) ballot |= votes[lane] << lane;
  return ballot;
}

template <class T>
T atomicAdd(T* address, T value) {
  return emulator::atomically(address, [](T old, T more) { return old + more; }, value);
}
template <class T>
T atomicMin(T* address, T value) {
  return emulator::atomically(address, [](T old, T other) { return old < other ? old : other; }, value);
}

struct alignas(16) float4 {
  float x, y, z, w;
};
struct alignas(8) int2 {
  int x, y;
};
struct alignas(16) int4 {
  int x, y, z, w;
};
inline int __popc(unsigned word) { return __builtin_popcount(word); }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
inline float __int_as_float(int bits) { return emulator::same_bits<float>(bits); }
inline int __float_as_int(float value) { return emulator::same_bits<int>(value); }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t(high) << 32 | low) << shift % 32 >> 32;
}
inline float gpu_fmaf(float x, float y, float z) {
  const float result = std::fma(x, y, z);
  return result == result ? result : __int_as_float(0x7fffffff);  // the only NaN that a GPU computes
}
#define fmaf gpu_fmaf
inline long long __double_as_longlong(double value) { return emulator::same_bits<long long>(value); }
inline double __longlong_as_double(long long bits) { return emulator::same_bits<double>(bits); }
inline int __ffs(unsigned word) { return __builtin_ffs(word); }
inline int __clz(unsigned word) { return word ? __builtin_clz(word) : 32; }
inline double __dmul_rn(double x, double y) {
  volatile double product = x * y;  // never fused
  return product;
}
using std::abs, std::fabs, std::fma, std::isfinite, std::max, std::min;
