#include "compiler_core/targets/mali/bifrost/ports.h"

#include <algorithm>
#include <utility>

namespace kiln::mali::bifrost {
namespace {

constexpr Bits kFauIndex = {0, 8};
constexpr Bits kPort3 = {8, 6};
constexpr Bits kPort2 = {14, 6};
constexpr Bits kPort0 = {20, 5};
constexpr Bits kPort1 = {25, 6};
constexpr Bits kControl = {31, 4};

// With no control bits, port 1 is idle, and its bits are these.
constexpr Bits kPort0Top = {25, 1};
constexpr Bits kPort0Idle = {26, 1};
constexpr Bits kOtherControl = {27, 4};

// What ports 2 and 3 do.
struct Mode {
  bool reads = false;
  bool writes_fma = false;
  bool writes_add = false;
  // After the first tuple, the fifth bit is whether the two ports name the same register.
  uint8_t later_code = 0;
  std::optional<uint8_t> first_code;
};

constexpr uint8_t kSameRegister = 16;
constexpr auto kModes = std::to_array<Mode>({
    {false, false, false, kSameRegister + 11, 8},
    {false, true, false, kSameRegister + 1, 9},
    {false, false, true, kSameRegister + 5, 13},
    {false, true, true, 15, std::nullopt},
    {true, false, false, kSameRegister + 4, 12},
    {true, true, false, 3, 3},
    {true, false, true, 6, 6},
});

constexpr uint8_t kLastRegister = kRegisterCount - 1;

}  // namespace

std::optional<Special> special_at(uint8_t fau_index) {
  for (const Special value : {Special::kZero, Special::kLaneId, Special::kCoreId}) {
    if (fau_index == fau_index_of(value)) return value;
  }
  const auto value = static_cast<Special>(fau_index);
  return fau_index == fau_index_of(value) && !name(value).empty() ? std::optional(value)
                                                                  : std::nullopt;
}

std::optional<Ports> assign_reads(const Tuple& tuple) {
  Ports ports;
  auto& reads = ports.reads;
  // Those that port 2 cannot serve go first.
  for (const unsigned port_count : {2, 3}) {
    for (const Operation& operation : tuple.operations) {
      for (size_t i = 0; i < operation.sources().size(); ++i) {
        const Source source = operation.instruction.sources[i];
        const bool takes_any =
            (operation.encoding().sources[i].selectors & bit_of(Selector::kPort2)) != 0;
        if (!source.is_register() || takes_any != (port_count == 3)) continue;
        unsigned port = 0;
        while (port < port_count && reads[port] && *reads[port] != source.index) ++port;
        if (port == port_count) return std::nullopt;
        reads[port] = source.index;
      }
    }
  }
  if (reads[1] && reads[1] < reads[0]) std::swap(reads[0], reads[1]);
  return ports;
}

uint64_t pack(const Ports& ports, Position position) {
  const auto& [first, second, third] = ports.reads;
  const auto& [fma, add] = ports.writes;
  const Mode& mode = *std::ranges::find_if(kModes, [&](const Mode& candidate) {
    return candidate.reads == third.has_value() && candidate.writes_fma == fma.has_value() &&
           candidate.writes_add == add.has_value();
  });
  const uint8_t control = position == Position::kFirst ? mode.first_code.value() : mode.later_code;
  // A port that is idle names the same register as the other.
  const uint8_t port3 = add.value_or(fma.value_or(third.value_or(0)));
  const uint8_t port2 = third.value_or(fma.value_or(port3));
  const uint64_t bits =
      kFauIndex.place(ports.fau_index) | kPort2.place(port2) | kPort3.place(port3);
  if (!second) {
    return bits | kOtherControl.place(control) | kPort0.place(first.value_or(0)) |
           kPort0Top.place(first.value_or(0) >> kPort0.width) | kPort0Idle.place(first ? 0 : 1);
  }
  // Port 0 lacks a bit. Both are taken from 63 if it needs that, which shows in their order.
  const uint8_t flip = *first >> kPort0.width != 0 ? kLastRegister : 0;
  return bits | kControl.place(control) | kPort0.place(*first ^ flip) |
         kPort1.place(*second ^ flip);
}

std::optional<Ports> unpack_ports(uint64_t bits, Position position) {
  Ports ports{.fau_index = static_cast<uint8_t>(kFauIndex.read(bits))};
  uint32_t control = kControl.read(bits);
  if (control != 0) {
    const uint8_t flip = kPort0.read(bits) > kPort1.read(bits) ? kLastRegister : 0;
    ports.reads = {kPort0.read(bits) ^ flip, kPort1.read(bits) ^ flip};
  } else {
    control = kOtherControl.read(bits);
    if (kPort0Idle.read(bits) == 0) {
      ports.reads[0] = kPort0.read(bits) | kPort0Top.read(bits) << kPort0.width;
    }
  }
  const uint8_t port2 = kPort2.read(bits);
  const uint8_t port3 = kPort3.read(bits);
  const auto* mode = std::ranges::find_if(kModes, [&](const Mode& candidate) {
    if (position == Position::kFirst) return candidate.first_code == control;
    return candidate.later_code == control + (port2 == port3 ? kSameRegister : 0);
  });
  if (mode == kModes.end()) return std::nullopt;
  if (mode->reads) ports.reads[2] = port2;
  if (mode->writes_fma) ports.writes[0] = mode->writes_add ? port2 : port3;
  if (mode->writes_add) ports.writes[1] = port3;
  return ports;
}

}  // namespace kiln::mali::bifrost
