// Kiln's own proofs of control flow accept nothing that SPIRV-Tools refuses.

#include "compiler_core/spirv/validate/shortcut.h"

#include <random>
#include <spirv-tools/libspirv.hpp>

#include "compiler_core/spirv/normalise/steps.h"
#include "tests/compiler_core/spirv/module_testing.h"
#include "tests/support/glsl.h"

namespace kiln::spirv {
namespace {

using enum spv::Op;

bool passes_spirv_tools(const std::vector<uint32_t>& words) {
  static const spvtools::SpirvTools tools(SPV_ENV_UNIVERSAL_1_6);
  return tools.Validate(words);
}

Module every_kind_of_construct() {
  return accepted(test::compile_glsl(Stage::kCompute, R"(#version 450
    layout(binding = 0) buffer Data { int v[]; };
    int other(int x) { if (x > 2) return x * x; return x + 1; }
    void main() {
      for (int i = 0; i < v[0] && v[i] > 1; i += v[1] > 0 ? v[2] : other(i)) {
        if (v[3] == 1) continue; else if (v[4] == 1) break;
        switch (v[5]) {
          case 1: if (v[6] == 1) break; v[7] += 1; continue;
          case 2: case 3: do { if (v[8] == 1) return; } while (v[9]-- > 0); break;
          case 4: if (v[14] == 1) v[15] += 1;
          case 5: v[16] += 1;
          default: v[10] += 1;
          case 6: v[17] += 1;
        }
      }
      while (true) { if (v[11] > 0 || v[12] > 0) break; v[13] += 1; }
    })"));
}

// Points one operand at another id of its kind: a label at a label, a value at one of its type.
class Rewirer {
 public:
  explicit Rewirer(const Module& module) : module_(module) {
    const Draft draft = parse(module.words);
    for (const Places& function : draft.sections.functions) {
      for (const Place place : function) {
        for (size_t i = 1; i < draft[place].size(); ++i) {
          if (draft.is_id(place, i) && i != draft.result_word(place)) note_use(draft, place, i);
        }
      }
    }
  }

  Module rewire(int changes) {
    Module module = module_;
    for (int i = 0; i < changes; ++i) {
      const Use use = uses_[random_() % uses_.size()];
      const std::vector<uint32_t>& choices = ids_by_type_[use.type];
      module.words[use.word] = choices[random_() % choices.size()];
    }
    return module;
  }

 private:
  struct Use {
    size_t word;
    // Id{} for a label.
    Id type;
  };

  void note_use(const Draft& draft, Place place, size_t index) {
    const Place source = draft.place_of(draft[place].id(index));
    const bool is_label = draft[source].op() == OpLabel;
    if (!is_label && draft[source].op() != OpLoad) return;
    const Id type = is_label ? Id{} : draft[source].id(1);
    uses_.push_back({static_cast<size_t>(place) + index, type});
    ids_by_type_[type].push_back(draft[place][index]);
  }

  const Module& module_;
  std::vector<Use> uses_;
  std::map<Id, std::vector<uint32_t>> ids_by_type_;
  std::mt19937 random_{1};
};

TEST(Shortcut, CoversEveryFunctionOfAnOrdinaryShader) {
  const Module module = every_kind_of_construct();
  const std::vector<uint32_t> words = hide_proven_control_flow(module).value();
  EXPECT_EQ(words[kBoundWord], module.words[kBoundWord] + find_all(module, OpFunction).size());
  EXPECT_TRUE(passes_spirv_tools(words));
}

TEST(Shortcut, KeepsTheVerdictOnRewiredCode) {
  const Module original = every_kind_of_construct();
  Rewirer rewirer(original);
  constexpr int kRounds = 3000;
  int valid = 0;
  for (int round = 0; round < kRounds; ++round) {
    // The proofs rely on the order that normalising gives to blocks.
    const absl::StatusOr<Module> module = normalise(bytes_of(rewirer.rewire(1 + round % 2).words));
    if (!module.ok()) continue;
    const bool passes = passes_spirv_tools(module->words);
    const std::optional<std::vector<uint32_t>> shortcut = hide_proven_control_flow(*module);
    ASSERT_TRUE(passes || !shortcut || !passes_spirv_tools(*shortcut)) << "round " << round;
    valid += passes;
  }
  EXPECT_GT(valid, 0);
  EXPECT_LT(valid, kRounds / 2);
}

}  // namespace
}  // namespace kiln::spirv
