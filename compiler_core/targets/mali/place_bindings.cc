// Valhall has tables that take descriptors of any kind, and Bifrost one for each kind.

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>

#include "compiler_core/targets/mali/passes.h"

namespace kiln::mali {
namespace {

constexpr uint32_t kSharedTable = kDriverTable + 1;
constexpr uint32_t kMaxTables = 16;
constexpr uint64_t kMaxEntries = entry_of(~0U);

// An array whose length the driver chooses has a table to itself.
std::vector<Placement> place_in_one_table(std::span<const exec::Binding> bindings) {
  std::vector<Placement> placements;
  uint64_t entries = 0;
  uint32_t tables = kSharedTable + 1;
  for (const exec::Binding& binding : bindings) {
    const uint32_t stride = binding.kind == exec::ResourceKind::kCombinedImageSampler ? 2 : 1;
    placements.push_back(
        {binding.count == 0 ? make_handle(tables++, 0) : make_handle(kSharedTable, entries),
         stride});
    entries += uint64_t{binding.count} * stride;
    if (entries > kMaxEntries)
      refuse_over_limit(absl::StrCat("the bindings take over ", kMaxEntries, " descriptors"));
    if (tables > kMaxTables) {
      refuse_over_limit(absl::StrCat("over ", kMaxTables - kSharedTable - 1,
                                     " arrays of descriptors have no fixed length"));
    }
  }
  return placements;
}

uint32_t bifrost_table_of(const exec::Binding& binding) {
  using enum exec::ResourceKind;
  if (is_buffer(binding.kind))
    return binding.kind == kUniformBuffer ? bifrost::kUniformTable : bifrost::kStorageTable;
  if (binding.kind == kSampler) return bifrost::kSamplerTable;
  const bool is_attribute = binding.kind == kStorageImage || binding.dim == exec::ImageDim::kBuffer;
  return is_attribute ? kDriverTable : bifrost::kTextureTable;
}

// Textures and samplers are numbered as one. Arrays whose lengths the driver chooses come last in
// their table, and take its entries in turn.
std::vector<Placement> place_by_kind(std::span<const exec::Binding> bindings) {
  constexpr uint64_t kMaxIndex = 0xffff;
  struct Table {
    uint64_t entries = 0;
    uint32_t open_arrays = 0;
  };
  std::array<Table, bifrost::kStorageTable + 1> tables;
  tables[kDriverTable].entries = kMaxAttributes;
  tables[bifrost::kUniformTable].entries = bifrost::kFirstUniformBuffer;
  const auto numbering = [&](uint32_t table) -> Table& {
    return tables[table == bifrost::kSamplerTable ? bifrost::kTextureTable : table];
  };

  std::vector<Placement> placements(bindings.size());
  for (const bool is_open : {false, true}) {
    for (size_t i = 0; i < bindings.size(); ++i) {
      const uint32_t number = bifrost_table_of(bindings[i]);
      Table& table = numbering(number);
      if (!is_open && bindings[i].count == 0) ++table.open_arrays;
      if (is_open != (bindings[i].count == 0)) continue;
      placements[i] = {make_handle(number, table.entries), is_open ? table.open_arrays : 1};
      table.entries += std::max(bindings[i].count, 1U);
      if (number == bifrost::kUniformTable && table.entries > bifrost::kMaxUniformBuffers) {
        refuse_over_limit(absl::StrCat("Mali Bifrost has room for ",
                                       bifrost::kMaxUniformBuffers - bifrost::kFirstUniformBuffer,
                                       " uniform buffers"));
      }
      if (table.entries > kMaxIndex)
        refuse_over_limit(
            absl::StrCat("the bindings take over ", kMaxIndex, " descriptors of a kind"));
    }
  }
  return placements;
}

}  // namespace

std::vector<Placement> place_bindings(std::span<const exec::Binding> bindings, Family family) {
  return family == Family::kBifrost ? place_by_kind(bindings) : place_in_one_table(bindings);
}

}  // namespace kiln::mali
