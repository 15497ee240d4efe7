// Judges a module in normal form with SPIRV-Tools, as leniently as drivers do.

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <optional>

#include "compiler_core/spirv/instruction.h"
#include "compiler_core/spirv/module.h"
#include "compiler_core/spirv/names.h"
#include "compiler_core/spirv/normalise/steps.h"
#include "compiler_core/spirv/tools.h"
#include "compiler_core/spirv/validate/call_depth.h"
#include "compiler_core/spirv/validate/loose_booleans.h"
#include "compiler_core/spirv/validate/shortcut.h"
#include "compiler_core/spirv/validate/sizes.h"
#include "compiler_core/support/status.h"

namespace kiln::spirv {
namespace {

enum class Naming : uint8_t { kNumbers, kNames };

Owned<spv_validator_options> make_options(Naming naming) {
  Owned<spv_validator_options> options(spvValidatorOptionsCreate(), spvValidatorOptionsDestroy);
  // Kiln uses offsets and strides as they are given, so every layout is as good as another.
  spvValidatorOptionsSetSkipBlockLayout(options.get(), true);
  spvValidatorOptionsSetAllowLocalSizeId(options.get(), true);
  spvValidatorOptionsSetFriendlyNames(options.get(), naming == Naming::kNames);
  return options;
}

std::optional<std::string> find_fault(std::span<const uint32_t> words, Naming naming) {
  spv_const_binary_t binary{words.data(), words.size()};
  Diagnostic diagnostic;
  if (spvValidateWithOptions(tools_context(), make_options(naming).get(), &binary,
                             diagnostic.receiver()) == SPV_SUCCESS) {
    return std::nullopt;
  }
  const std::string message = diagnostic.message();
  return absl::StrReplaceAll(absl::StripAsciiWhitespace(message), {{"\n  ", " in: "}, {"\n", " "}});
}

// The validator tells equal names apart in quadratic time, so each is given once.
std::vector<uint32_t> name_instructions(const Origin& origin) {
  std::vector<uint32_t> words;
  absl::flat_hash_set<std::string> given;
  for (const auto& [id, name] : origin.names) {
    constexpr size_t kLongest = 100;
    const auto [text, is_new] = given.insert(name.substr(0, kLongest));
    if (!is_new) continue;
    words.push_back(first_word(spv::Op::OpName, 2 + word_count(*text)));
    words.push_back(static_cast<uint32_t>(origin.ids[static_cast<size_t>(id)]));
    std::ranges::copy(string_words(*text), std::back_inserter(words));
  }
  return words;
}

// The normal form with the file's own ids and names, so that the validator's message uses them.
std::vector<uint32_t> restore_origin(const Module& module) {
  const std::vector<Id>& ids = module.origin.ids;
  Draft draft = parse(module.words);
  std::vector<uint32_t> words(module.words.begin(), module.words.begin() + kHeaderWords);
  words[kBoundWord] = static_cast<uint32_t>(std::ranges::max(ids)) + 1;

  std::vector<uint32_t> names = name_instructions(module.origin);
  for (Place place = draft.first(); place != draft.end(); place = draft.after(place)) {
    if (!precedes_names(draft[place].op())) {
      std::ranges::copy(std::exchange(names, {}), std::back_inserter(words));
    }
    draft.replace_ids(place, [&](Id id) { return ids[static_cast<size_t>(id)]; });
    std::ranges::copy(draft[place].words(), std::back_inserter(words));
  }
  return words;
}

// Versions of SPIRV-Tools disagree on these, so a fault in a module that has one proves nothing.
void refuse_unsettled_capabilities(const Module& module) {
  using enum spv::Capability;
  constexpr spv::Capability kUnsettled[] = {
      RayTracingKHR,          RayTracingNV,  RayTracingProvisionalKHR, RayQueryKHR,
      RayQueryProvisionalKHR, MeshShadingNV, MeshShadingEXT,           ShaderInvocationReorderNV,
      FunctionPointersINTEL};
  for (const Instruction instruction : Instructions(module)) {
    if (instruction.op() != spv::Op::OpCapability) break;
    const auto capability = instruction.as<spv::Capability>(1);
    if (std::ranges::count(kUnsettled, capability) != 0) {
      refuse_unsupported("the capability " + name_of(capability) + " is not supported");
    }
  }
}

void judge(const Module& module) {
  const std::optional<std::vector<uint32_t>> shortcut = hide_proven_control_flow(module);
  if (shortcut && !find_fault(*shortcut, Naming::kNumbers)) return;
  const std::optional<std::string> fault = find_fault(module.words, Naming::kNumbers);
  if (!fault) return;
  refuse_unsettled_capabilities(module);
  // A module that was rebuilt from its words alone has no origin to restore.
  if (module.origin.ids.empty()) refuse_invalid(*fault);
  refuse_invalid(find_fault(restore_origin(module), Naming::kNames).value_or(*fault));
}

}  // namespace

absl::Status validate(const Module& module) {
  return catch_refusal([&] {
    check_call_depth(module);
    check_sizes(module);
    const std::optional<Module> stand_in = hide_loose_booleans(module);
    judge(stand_in ? *stand_in : module);
  });
}

}  // namespace kiln::spirv
