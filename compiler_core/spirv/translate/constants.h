// The values of constants, once specialised. A composite stays the tree that the module wrote, so
// reading one leaf of a large table is cheap.

#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "compiler_core/ir/builder.h"
#include "compiler_core/spirv/translate/types.h"

namespace kiln::spirv::to_ir {

class Constants {
 public:
  using Components = absl::InlinedVector<uint64_t, 4>;

  Constants(const Catalogue& catalogue, const Types& types, const Specialisation& specialisation)
      : catalogue_(catalogue), types_(types), specialisation_(specialisation) {}

  // Keeps the leaves that an OpSpecConstantOp folded to.
  void record(Id id, ir::Builder& folder, ir::Operands leaves);

  // These refuse an id that is no constant.
  void require(Id id) const;
  Components components(Id id, uint64_t leaf = 0) const;
  uint64_t scalar(Id id) const { return components(id).front(); }
  ir::Value build_leaf(ir::Builder& b, Id id, uint64_t leaf) const;

 private:
  uint64_t specialised(Id id, uint64_t default_value) const;

  const Catalogue& catalogue_;
  const Types& types_;
  const Specialisation& specialisation_;
  absl::flat_hash_map<Id, std::vector<Components>> folded_;
};

}  // namespace kiln::spirv::to_ir
