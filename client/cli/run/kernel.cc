#include "client/cli/run/kernel.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "compiler_core/exec/descriptors.h"
#include "compiler_core/spirv/specialisation.h"
#include "compiler_core/support/refusal.h"

namespace kiln::cli {
namespace {

using exec::ArgumentKind;
using Form = GivenArgument::Form;
using Kind = spirv::SpecConstant::Kind;

// CL_RGBA and CL_UNORM_INT8.
constexpr std::array<uint32_t, 2> kPictureChannels = {0x10B5, 0x10D2};

struct ScalarType {
  std::string_view name;
  Kind kind;
  uint32_t bytes;
};

constexpr auto kScalarTypes = std::to_array<ScalarType>({{"char", Kind::kSigned, 1},
                                                         {"uchar", Kind::kUnsigned, 1},
                                                         {"short", Kind::kSigned, 2},
                                                         {"ushort", Kind::kUnsigned, 2},
                                                         {"int", Kind::kSigned, 4},
                                                         {"uint", Kind::kUnsigned, 4},
                                                         {"long", Kind::kSigned, 8},
                                                         {"ulong", Kind::kUnsigned, 8},
                                                         {"half", Kind::kFloat, 2},
                                                         {"float", Kind::kFloat, 4},
                                                         {"double", Kind::kFloat, 8}});
constexpr auto kVectorSizes = std::to_array<size_t>({1, 2, 3, 4, 8, 16});

std::vector<std::byte> bytes_of(const std::string& content) {
  const auto bytes = std::as_bytes(std::span(content));
  return {bytes.begin(), bytes.end()};
}

uint32_t parse_count(const std::string& flag, const std::string& text) {
  uint32_t count = 0;
  if (!absl::SimpleAtoi(text, &count) || count > exec::kMaxBufferBytes) {
    refuse_invalid(absl::StrCat(flag, " needs a whole number up to ", exec::kMaxBufferBytes));
  }
  return count;
}

std::vector<std::byte> parse_components(const std::string& flag, const ScalarType& type,
                                        size_t count, const std::string& text) {
  const std::vector<std::string> numbers = absl::StrSplit(text, ',');
  if (numbers.size() != count) {
    refuse_invalid(absl::StrCat(flag, " has ", numbers.size(), " numbers, and needs ", count));
  }
  std::vector<std::byte> bytes;
  for (const std::string& number : numbers) {
    const std::optional<uint64_t> bits = spirv::parse_scalar(type.kind, 8 * type.bytes, number);
    if (!bits) {
      refuse_invalid(absl::StrCat(flag, ": '", number, "' is no ", std::string(type.name)));
    }
    for (uint32_t i = 0; i < type.bytes; ++i)
      bytes.push_back(static_cast<std::byte>(*bits >> 8 * i));
  }
  // A vector of three takes the room of four.
  bytes.resize(std::bit_ceil(bytes.size()));
  return bytes;
}

GivenArgument parse_argument(const std::string& text) {
  const std::string flag = "--arg '" + text + "'";
  const auto [kind, rest] =
      std::pair<std::string, std::string>(absl::StrSplit(text, absl::MaxSplits(':', 1)));
  if (kind == "file" && !rest.empty()) return {flag, Form::kMemory, {bytes_of(read_input(rest))}};
  if (kind == "zeros")
    return {flag, Form::kMemory, {std::vector<std::byte>(parse_count(flag, rest))}};
  if (kind == "local") return {flag, Form::kLocal, {.local_bytes = parse_count(flag, rest)}};
  if (kind == "sampler") {
    const exec::SamplerBits bits{parse_count(flag, rest)};
    return {flag, Form::kSampler, {.resource = {.sampler = exec::sampler_of(bits)}}};
  }
  for (const ScalarType& type : kScalarTypes) {
    for (const size_t count : kVectorSizes) {
      if (kind != std::string(type.name) + (count > 1 ? std::to_string(count) : "")) continue;
      return {flag, Form::kNumbers, {parse_components(flag, type, count, rest)}};
    }
  }
  refuse_invalid(flag + " is not file:FILE, zeros:BYTES, local:BYTES, sampler:BITS or TYPE:VALUE");
}

std::vector<uint64_t> parse_range(const std::string& flag, const std::optional<std::string>& text) {
  if (!text) return {};
  const std::vector<uint32_t> sizes = parse_numbers(*text, ',');
  if (sizes.empty() || sizes.size() > 3 || std::ranges::min(sizes) == 0) {
    refuse_invalid(flag + " '" + *text + "' is not one to three numbers above zero, X[,Y[,Z]]");
  }
  return {sizes.begin(), sizes.end()};
}

bool fits(const GivenArgument& given, const exec::Argument& argument) {
  switch (given.form) {
    case Form::kLocal: return argument.kind == ArgumentKind::kLocal;
    case Form::kSampler: return argument.kind == ArgumentKind::kSampler;
    case Form::kMemory:
    case Form::kNumbers: break;
  }
  if (exec::takes_buffer(argument)) return given.form == Form::kMemory;
  return argument.kind == ArgumentKind::kValue && given.value.bytes.size() == argument.bytes;
}

std::string what_it_takes(const exec::Argument& argument) {
  if (exec::takes_buffer(argument)) return "a buffer: --arg file:FILE or --arg zeros:BYTES";
  if (argument.kind == ArgumentKind::kLocal) return "local memory: --arg local:BYTES";
  if (argument.kind == ArgumentKind::kSampler) return "a sampler: --arg sampler:BITS";
  return absl::StrCat("a value of ", argument.bytes, " bytes: --arg TYPE:VALUE or --arg file:FILE");
}

}  // namespace

KernelInputs::KernelInputs(const RunFlags& flags)
    : files_(flags),
      global_(parse_range("--global", flags.global)),
      local_(parse_range("--local", flags.local)) {
  if (flags.push || flags.size) refuse_invalid("a kernel takes neither --push nor --size");
  for (const std::string& text : flags.arguments) given_.push_back(parse_argument(text));
}

void KernelInputs::adjust(v1::CompileSettings& settings) const {
  v1::PipelineState& state = *settings.mutable_state();
  // Nothing says how long a kernel's buffers must be. A simulator checks for itself.
  if (settings.target().has_cpu() && !state.has_robust_access()) state.set_robust_access(true);
  if (local_.empty()) return;
  state.mutable_workgroup_size()->Add(local_.begin(), local_.end());
  state.mutable_workgroup_size()->Resize(3, 1);
}

exec::Job KernelInputs::bind(const exec::Interface& interface) {
  const std::vector<exec::Argument>& arguments = interface.kernel.arguments;
  std::vector<exec::ArgumentValue> values;
  for (uint32_t position = 0; position < arguments.size(); ++position) {
    values.push_back(value_for(arguments[position], position));
    if (exec::takes_buffer(arguments[position])) buffer_positions_.push_back(position);
  }
  if (!given_.empty() || files_.has_buffers()) {
    refuse_invalid(absl::StrCat("the kernel has ", arguments.size(), " arguments, and none takes ",
                                given_.empty() ? "one of the --buffer files" : given_[0].flag));
  }
  for (const exec::Binding& binding : interface.bindings) {
    if (binding.set != exec::kArgumentSet || binding.kind == exec::ResourceKind::kSampler) continue;
    values.at(binding.binding).resource = files_.resource_for(binding);
  }
  launch_.emplace(interface, std::move(values),
                  runtime::divide_into_groups(interface.launch, work_size(interface.launch)));
  return launch_->job();
}

exec::ArgumentValue KernelInputs::value_for(const exec::Argument& argument, uint32_t position) {
  if (argument.kind == ArgumentKind::kImage) return {.image_format = kPictureChannels};
  const Place place{exec::kArgumentSet, position};
  if (const std::optional<std::string> content = files_.take_buffer(place)) {
    given_.push_front({"--buffer " + place.name(), Form::kMemory, {bytes_of(*content)}});
  }
  if (given_.empty() || !fits(given_.front(), argument)) {
    const std::string fault =
        given_.empty() ? "nothing is given for" : given_[0].flag + " does not fit";
    refuse_invalid(
        absl::StrCat(fault, " argument ", position, ", which is ", what_it_takes(argument)));
  }
  exec::ArgumentValue value = std::move(given_.front().value);
  given_.pop_front();
  return value;
}

runtime::WorkSize KernelInputs::work_size(const exec::Launch& launch) const {
  if (!global_.empty()) return {.global = global_, .local = local_};
  // The code is compiled for any --local that was given.
  runtime::WorkSize size{.global = {}};
  for (size_t axis = 0; axis < launch.workgroup_size.size(); ++axis) {
    size.local.push_back(std::max(launch.workgroup_size[axis], 1U));
    size.global.push_back(size.local.back() * files_.groups()[axis]);
  }
  return size;
}

void KernelInputs::restore() {
  files_.restore();
  launch_->restore();
}

void KernelInputs::write(const std::filesystem::path& folder) const {
  files_.write(folder);
  for (const uint32_t position : buffer_positions_) {
    write_buffer(folder, {exec::kArgumentSet, position}, launch_->buffer(position));
  }
}

}  // namespace kiln::cli
