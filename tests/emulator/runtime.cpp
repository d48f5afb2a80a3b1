// Runs a grid block by block, with a block's threads as fibers, all in shuffled order.
// For kernels built with -fsanitize=thread it also watches every access to memory.
#include <ucontext.h>

#include <map>
#include <numeric>
#include <random>
#include <unordered_map>
#include <vector>

#include "cuda.h"

Index threadIdx, blockIdx;

namespace {
constexpr size_t STACK = 64 * 1024 + 64, MOST_THREADS = 1024, MOST_SHARED = 48 * 1024;
enum State { READY, AT_BARRIER, AT_EXCHANGE, DONE };

struct Fiber {
  void* resume[5];  // for __builtin_setjmp, which unlike swapcontext makes no system call
  bool made;
  State state;
  int barrier_line;
  unsigned exchanges;
};
struct Extent {
  char* start;
  size_t bytes;
  bool holds(const char* address, size_t size) const { return address >= start && address + size <= start + bytes; }
};

Fiber fibers[MOST_THREADS];
alignas(64) char stacks[MOST_THREADS][STACK];
void* scheduler[5];
uint64_t lanes[MOST_THREADS / 32][2][32];  // two rounds, as a lane may bring its next value early
void (*kernel)(void**);
void** arguments;
std::vector<Extent> arrays;
std::map<int, std::vector<float4>> shared_arrays;
unsigned phase;  // barriers passed so far
bool in_kernel;
std::string fault;

__attribute__((noipa)) void jump(void** place) { __builtin_longjmp(place, 1); }

__attribute__((noipa)) void switch_to(void** from, void** to) {
  if (!__builtin_setjmp(from)) jump(to);
}

void pause(State state) {
  fibers[threadIdx.x].state = state;
  switch_to(fibers[threadIdx.x].resume, scheduler);
}

void report(const char* what) {
  if (fault.empty())
    fault = what + (" in block " + std::to_string(blockIdx.x) + ", thread " + std::to_string(threadIdx.x));
}

void fiber_main() {
  for (;;) {
    kernel(arguments);
    pause(DONE);
  }
}

__attribute__((noipa)) void start_fiber(unsigned thread) {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stacks[thread];
  context.uc_stack.ss_size = STACK;
  makecontext(&context, fiber_main, 0);
  fibers[thread].made = true;
  if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

void run_fiber(unsigned thread) {
  threadIdx.x = thread;
  in_kernel = true;
  if (fibers[thread].made) switch_to(scheduler, fibers[thread].resume);
  else start_fiber(thread);
  in_kernel = false;
}

std::vector<unsigned> shuffled(unsigned count, std::mt19937& random) {
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  return order;
}

// Run one warp until each of its lanes is done or at a barrier.
void run_warp(unsigned first, const std::vector<unsigned>& lane_order) {
  while (fault.empty()) {
    for (unsigned lane : lane_order)
      while (fibers[first + lane].state == READY && fault.empty()) run_fiber(first + lane);
    const auto waiting = std::count_if(fibers + first, fibers + first + 32, [](auto& f) { return f.state == AT_EXCHANGE; });
    if (waiting == 0) return;
    if (waiting < 32) return report("a lane never reaches a warp-wide operation");
    for (unsigned lane = 0; lane < 32; lane++) fibers[first + lane].state = READY;
  }
}

void run_block(unsigned threads, std::mt19937& random) {
  for (unsigned thread = 0; thread < threads; thread++) fibers[thread].state = READY, fibers[thread].exchanges = 0;
  const auto lane_order = shuffled(32, random);
  while (fault.empty()) {
    for (unsigned warp : shuffled(threads / 32, random)) run_warp(32 * warp, lane_order);
    phase++;
    if (std::all_of(fibers, fibers + threads, [](auto& f) { return f.state == DONE; })) return;
    for (unsigned thread = 0; thread < threads; thread++) {
      if (fibers[thread].state != AT_BARRIER || fibers[thread].barrier_line != fibers[0].barrier_line)
        report("threads do not reach the same barrier");
      fibers[thread].state = READY;
    }
  }
}

// Who last touched four bytes. Only a barrier orders the accesses of two threads.
struct Visitor {
  unsigned block = ~0u, thread = 0, phase = 0;
  bool came() const { return block != ~0u; }
  bool is_current() const { return block == blockIdx.x && thread == threadIdx.x; }
  bool unordered() const { return came() && !is_current() && (block != blockIdx.x || phase == ::phase); }
};
struct History {
  Visitor writer, atomic, reader, other_reader;
};
std::unordered_map<const char*, History> global_history, shared_history;
enum Access { READ, WRITE, ATOMIC };

const char* inspect(History& history, Access access, bool is_shared) {
  if (history.writer.unordered() || (access != ATOMIC && history.atomic.unordered()) ||
      (access != READ && (history.reader.unordered() || history.other_reader.unordered())))
    return is_shared ? "race on shared memory" : "race on global memory";
  if (is_shared && access != WRITE && !history.writer.came()) return "read of unwritten shared memory";
  if (access == READ && history.reader.unordered()) history.other_reader = history.reader;
  (access == READ ? history.reader : access == WRITE ? history.writer : history.atomic) = {blockIdx.x, threadIdx.x, phase};
  return nullptr;
}

extern "C" __attribute__((visibility("hidden"))) char __ehdr_start, _end;  // this library's own constants, variables and stacks

void watch(void* place, size_t bytes, Access access) {
  const char* address = static_cast<char*>(place);
  if (!in_kernel || (address >= &__ehdr_start && address < &_end)) return;
  bool is_shared = false;
  for (auto& [line, array] : shared_arrays)
    is_shared |= Extent{reinterpret_cast<char*>(array.data()), array.size() * sizeof(float4)}.holds(address, bytes);
  const char* problem = nullptr;
  if (!is_shared && std::none_of(arrays.begin(), arrays.end(), [&](auto& a) { return a.holds(address, bytes); }))
    problem = "access out of bounds";
  for (size_t word = 0; word < bytes && !problem; word += 4)
    problem = inspect((is_shared ? shared_history : global_history)[address + word], access, is_shared);
  if (problem) report(problem), pause(DONE);
}
}  // namespace

void emulator::barrier(int line) {
  fibers[threadIdx.x].barrier_line = line;
  pause(AT_BARRIER);
}

const uint64_t* emulator::exchange(unsigned mask, uint64_t value) {
  if (mask != ~0u) report("only whole warps are emulated");
  uint64_t* round = lanes[threadIdx.x / 32][fibers[threadIdx.x].exchanges++ % 2];
  round[threadIdx.x % 32] = value;
  pause(AT_EXCHANGE);
  return round;
}

void* emulator::shared(int line, size_t bytes) {
  auto& array = shared_arrays[line];
  if (array.empty()) array.assign((bytes + sizeof(float4) - 1) / sizeof(float4), {NAN, NAN, NAN, NAN});
  if (bytes > MOST_SHARED) report("too much shared memory");
  return array.data();
}

void emulator::before_atomic(void* address, size_t bytes) { watch(address, bytes, ATOMIC); }

extern "C" const char* launch(void (*entry)(void**), void** values, unsigned blocks, unsigned threads, unsigned seed,
                              const Extent* extents, unsigned extent_count) {
  kernel = entry, arguments = values;
  arrays.assign(extents, extents + extent_count);
  if (!fault.empty())
    for (auto& fiber : fibers) fiber.made = false;  // they were left in the middle of a kernel
  fault.clear();
  global_history = {};
  std::mt19937 random(seed);
  for (unsigned block : shuffled(blocks, random)) {
    blockIdx.x = block;
    shared_arrays.clear(), shared_history.clear();
    if (fault.empty()) run_block(threads, random);
  }
  return fault.c_str();
}

#define HOOKS(bytes)                                                                      \
  void __tsan_read##bytes(void* address) { watch(address, bytes, READ); }                 \
  void __tsan_write##bytes(void* address) { watch(address, bytes, WRITE); }

extern "C" {
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __tsan_read_range(void* address, size_t bytes) { watch(address, bytes, READ); }
void __tsan_write_range(void* address, size_t bytes) { watch(address, bytes, WRITE); }
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
}
