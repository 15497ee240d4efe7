#include "compiler_core/targets/mali/simulator/warp.h"

#include <algorithm>
#include <charconv>
#include <deque>
#include <string>

#include "compiler_core/support/refusal.h"

namespace kiln::mali::simulator {
namespace {

// The memory of a warp's threads is interleaved in pieces of this size.
constexpr uint32_t kThreadMemoryPiece = 16;

Row broadcast(uint32_t value) {
  Row row;
  row.fill(value);
  return row;
}

std::string describe_access(uint64_t address, uint32_t size) {
  std::array<char, 16> digits = {};
  char* const end = std::to_chars(digits.begin(), digits.end(), address, 16).ptr;
  return std::to_string(size) + " bytes at 0x" + std::string(digits.data(), end);
}

}  // namespace

Warp::Warp(const Shader& shader, Environment& environment, std::span<const Thread> threads,
           std::span<std::byte> workgroup_memory)
    : shader_(shader),
      environment_(environment),
      threads_(threads),
      workgroup_memory_(workgroup_memory),
      thread_memory_(size_t{shader.scratch_bytes} * threads.size(), kRubbishByte),
      active_(LaneSet::below(threads.size())) {
  registers_.fill(broadcast(kRubbish));
  for (unsigned number = kFirstPreload; number < kRegisterCount; ++number) {
    if ((shader.preloads >> number & 1U) == 0) continue;
    for (const uint32_t lane : active_) {
      registers_[number][lane] = threads[lane].preloads[number - kFirstPreload];
    }
  }
  helpers_ = active_.where([&](uint32_t lane) {
    return threads[lane].fragment != nullptr && threads[lane].fragment->is_helper;
  });
  // On Bifrost no header comes before the first clause, so its driver asks for these waits.
  for (const Step& step : shader.code.steps()) {
    if (!step.half || step.half->clause_offset != 0) break;
    if (step.unit == Unit::kNone) scoreboard_.wait_for(0xff, active_);
  }
}

Fragment* Warp::fragment(uint32_t lane) const {
  if (threads_.front().fragment == nullptr) internal_error("only a fragment shader may do this");
  return lane < threads_.size() ? threads_[lane].fragment : nullptr;
}

uint64_t Warp::special(Special value, uint32_t lane) const {
  const size_t target = index_of(value) - index_of(Special::kBlendDescriptor0);
  if (target < kMaxColourTargets) {
    return uint64_t{kBlendShaderAddress} << 32U | blend_word(environment_.blend_mode, target);
  }
  switch (value) {
    case Special::kThreadLocalPointer: return exec::kThreadMemory;
    case Special::kWorkgroupLocalPointer: return exec::kWorkgroupMemory;
    case Special::kLaneId: return lane;
    case Special::kProgramCounter: return kCodeAddress + next() * sizeof(uint64_t);
    case Special::kZero:
    case Special::kWarpId:
    case Special::kCoreId:
    case Special::kAtestDatum: return 0;
    default: refuse_unknown_meaning();
  }
}

Row Warp::read(Source source, unsigned word) const {
  const unsigned index = source.index + word;
  switch (source.kind) {
    case Source::Kind::kRegister: return registers_[index % kRowCount];
    case Source::Kind::kUniform: return broadcast(shader_.uniforms[index % kMaxUniformWords]);
    case Source::Kind::kConstant: return broadcast(word == 0 ? kConstants[index] : 0);
    case Source::Kind::kEmbedded: return broadcast(current().half.value().literals.at(index));
    case Source::Kind::kSpecial: break;
    default: return {};
  }
  Row row;
  for (uint32_t lane = 0; lane < kMaxWarpLanes; ++lane) {
    row[lane] = special(source.special_value(), lane) >> 32 * (index % 2);
  }
  return row;
}

std::array<uint64_t, kMaxWarpLanes> Warp::read_wide(Source source) const {
  std::array<uint64_t, kMaxWarpLanes> values;
  const Step& step = current();
  const Row high_words =
      step.half ? read(step.instruction.sources[step.source_count - 1]) : read(source, 1);
  std::ranges::transform(read(source), high_words, values.begin(),
                         [](uint32_t low, uint64_t high) { return high << 32U | low; });
  return values;
}

void Warp::write(const Step& step, const Row& values, unsigned word) {
  const unsigned number = step.instruction.destination.first + word;
  Row& row = registers_[number];
  const Swizzle part = step.instruction.written_part;
  if (part == Swizzle::kNone || part >= Swizzle::kW0) {
    for (const uint32_t lane : active_) row[lane] = values[lane];
    return;
  }
  const uint32_t mask = part >= Swizzle::kB0
                            ? 0xffU << 8 * (index_of(part) - index_of(Swizzle::kB0))
                            : 0xffffU << 16 * (index_of(part) - index_of(Swizzle::kH0));
  for (const uint32_t lane : active_) {
    const uint32_t kept = scoreboard_.is_spent(number, lane) ? kRubbish : row[lane];
    row[lane] = (values[lane] & mask) | (kept & ~mask);
  }
}

const Descriptor& Warp::descriptor(uint32_t handle) const {
  static constexpr Descriptor kNull;
  if (table_of(handle) >= kTables) return kNull;
  const std::vector<Descriptor>& table = environment_.tables[table_of(handle)];
  return entry_of(handle) < table.size() ? table[entry_of(handle)] : kNull;
}

std::span<std::byte> Warp::find(uint32_t lane, uint64_t address, uint32_t size) {
  const uint64_t offset = address % exec::kMappingBytes;
  if (address - offset == exec::kWorkgroupMemory)
    return exec::part_of(workgroup_memory_, offset, size);
  if (address - offset != exec::kThreadMemory) return environment_.memory.find(address, size);
  if (offset % kThreadMemoryPiece + size > kThreadMemoryPiece) {
    internal_error("an access to thread memory crosses a multiple of 16 bytes");
  }
  const size_t bytes = shader_.scratch_bytes;
  return exec::part_of(std::span(thread_memory_).subspan(lane * bytes, bytes), offset, size);
}

std::span<std::byte> Warp::access(const Step& step, uint32_t lane, uint64_t address, uint32_t size,
                                  Direction direction) {
  if ((address & kNowhere) != 0) return {};
  if (direction == Direction::kWrite && helpers_.contains(lane) &&
      step.instruction.get<MemoryAccess>() != MemoryAccess::kForce) {
    return {};
  }
  const std::span<std::byte> bytes = find(lane, address, size);
  if (bytes.empty()) {
    refuse_invalid("lane " + std::to_string(lane) +
                   " has a wild address: " + describe_access(address, size));
  }
  scoreboard_.access(lane, bytes, direction);
  return bytes;
}

void Warp::send(LaneSet lanes, uint32_t position) {
  if (lanes.empty()) return;
  if (position >= shader_.code.steps().size()) internal_error("it leaves the program");
  for (const uint32_t lane : lanes) positions_[lane] = position;
  waiting_ = waiting_ | lanes;
  active_ = active_ - lanes;
  lowest_waiting_ = std::min(lowest_waiting_, position);
}

void Warp::take_lowest() {
  position_ = lowest_waiting_;
  active_ = waiting_.where([&](uint32_t lane) { return positions_[lane] == position_; });
  waiting_ = waiting_ - active_;
  find_lowest_waiting();
}

void Warp::find_lowest_waiting() {
  lowest_waiting_ = UINT32_MAX;
  for (const uint32_t lane : waiting_) {
    lowest_waiting_ = std::min(lowest_waiting_, positions_[lane]);
  }
}

void Warp::advance() {
  if (flow_ == Flow::kEnd) retire(active_);
  if (flow_ == Flow::kDiscard) retire(helpers_);
  if (flow_ == Flow::kReconverge) send(active_, next());
  if (active_.empty()) return take_lowest();
  if (next() == lowest_waiting_) {
    internal_error("it has no .reconverge, and other threads wait after it");
  }
  if (next() == shader_.code.steps().size()) internal_error("it leaves the program");
  ++position_;
}

void Warp::finish_tuple(const TupleHalf& half, LaneSet lanes) {
  for (unsigned pipe = 0; pipe < half.commits.size(); ++pipe) {
    const std::optional<uint8_t> number = half.commits[pipe];
    if (!number) continue;
    for (const uint32_t lane : lanes)
      registers_[*number][lane] = registers_[half.first_row + pipe][lane];
  }
  if (half.waits != 0) scoreboard_.wait_for(half.waits, lanes);
  if (half.staging_barrier) scoreboard_.wait_for_staging(lanes);
  if (!half.ends_helpers) return;
  // Those that have just branched end too.
  const LaneSet ended = common(helpers_, lanes);
  retire(ended);
  waiting_ = waiting_ - ended;
  find_lowest_waiting();
}

void Warp::execute(const Step& step) {
  if (environment_.steps_left == 0) refuse_over_limit("the job has passed the step limit");
  --environment_.steps_left;
  const LaneSet lanes = active_;
  flow_ = step.instruction.flow;
  scoreboard_.begin(step, lanes);
  step.run(*this, step);
  scoreboard_.end(step, lanes);
  scoreboard_.wait(flow_, lanes);
  if (step.half) finish_tuple(*step.half, lanes);
  advance();
}

void Warp::resume() {
  const std::span<const Step> steps = shader_.code.steps();
  try {
    while (!is_finished()) {
      const Step& step = steps[position_];
      execute(step);
      if (step.instruction.opcode == Opcode::kBarrier) return;
    }
  } catch (const Refusal& refusal) {
    throw Refusal(refusal.kind(), shader_.code.locate(position_) + ": " + refusal.what());
  }
}

void run_threads(const Shader& shader, Environment& environment, std::span<const Thread> threads) {
  // A driver launches no program that is empty.
  if (shader.code.steps().empty()) return;
  std::vector<std::byte> memory(environment.workgroup_bytes, kRubbishByte);
  std::deque<Warp> warps;
  const size_t lanes = warp_lanes(shader.code.family());
  for (size_t first = 0; first < threads.size(); first += lanes) {
    const size_t count = std::min(threads.size() - first, lanes);
    warps.emplace_back(shader, environment, threads.subspan(first, count), memory).resume();
    if (warps.back().is_finished()) warps.pop_back();
  }
  // Each turn takes every warp from one barrier to the next.
  while (!std::ranges::all_of(warps, &Warp::is_finished)) {
    for (Warp& warp : warps) warp.resume();
  }
}

}  // namespace kiln::mali::simulator
