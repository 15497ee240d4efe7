// SPIRV-Tools merges the modules, but would refuse an import whose pointer types are not those of
// its definition. So imports are hidden from it, and bound afterwards with casts.

#include "compiler_core/spirv/link/link.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <spirv-tools/linker.hpp>

#include "compiler_core/spirv/link/pointer_casts.h"
#include "compiler_core/spirv/link/symbols.h"
#include "compiler_core/spirv/normalise/steps.h"
#include "compiler_core/support/refusal.h"

namespace kiln::spirv {
namespace {

// No producer starts a symbol with it.
constexpr std::string_view kHiddenMark = "\x7f";

template <typename Rename>
void rename_imports(Draft& draft, Rename rename) {
  for (const Symbol& symbol : list_symbols(draft)) {
    if (symbol.linkage != spv::LinkageType::Import) continue;
    std::vector<uint32_t> operands = {static_cast<uint32_t>(symbol.id),
                                      static_cast<uint32_t>(spv::Decoration::LinkageAttributes)};
    std::ranges::copy(string_words(rename(symbol.name)), std::back_inserter(operands));
    operands.push_back(static_cast<uint32_t>(symbol.linkage));
    draft.sections.decorations[symbol.decoration] = draft.append(spv::Op::OpDecorate, operands);
  }
}

// SPIRV-Tools trusts what it links.
Words prepare(const Words& words, size_t index) {
  const absl::StatusOr<Module> module = normalise(
      std::string_view(reinterpret_cast<const char*>(words.data()), std::span(words).size_bytes()));
  if (const absl::Status verdict = module.ok() ? validate(*module) : module.status();
      !verdict.ok()) {
    const std::string message =
        absl::StrCat("module ", index + 1, " of the link: ", verdict.message());
    if (absl::IsUnimplemented(verdict)) refuse_unsupported(message);
    if (absl::IsResourceExhausted(verdict)) refuse_over_limit(message);
    if (absl::IsInternal(verdict)) internal_error(message);
    refuse_invalid(message);
  }
  Draft draft = parse(module->words);
  if (!draft.declares(spv::Capability::Kernel)) {
    refuse_invalid(absl::StrCat("module ", index + 1, " of the link is not an OpenCL module"));
  }
  rename_imports(draft, [](const std::string& name) { return std::string(kHiddenMark) + name; });
  return write_normal_form(draft).words;
}

Words merge(std::vector<Words> modules) {
  uint32_t version = 0;
  for (size_t i = 0; i < modules.size(); ++i) {
    modules[i] = prepare(modules[i], i);
    version = std::max(version, modules[i][kVersionWord]);
  }
  for (Words& module : modules) module[kVersionWord] = version;

  std::string fault;
  spvtools::Context context(SPV_ENV_UNIVERSAL_1_6);
  context.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&,
                                 const char* text) { fault = text; });
  spvtools::LinkerOptions options;
  options.SetCreateLibrary(true);
  options.SetAllowPartialLinkage(true);
  Words merged;
  if (spvtools::Link(context, modules, &merged, options) != SPV_SUCCESS) {
    refuse_invalid("the modules cannot be linked: " + fault);
  }
  return merged;
}

}  // namespace

Words link(std::vector<Words> modules, Imports imports) {
  Words words;
  if (modules.size() == 1) {
    words = std::move(modules.front());
  } else {
    Draft draft = parse(merge(std::move(modules)));
    rename_imports(draft, [](const std::string& name) { return name.substr(kHiddenMark.size()); });
    bind_imports(draft);
    cast_mismatched_pointers(draft);
    list_globals_of_kernels(draft);
    words = write_normal_form(draft).words;
  }
  if (imports == Imports::kRefused) refuse_used_imports(parse(words));
  return words;
}

}  // namespace kiln::spirv
