#include "compiler_core/opencl_c/growth.h"

#include <clang/AST/Decl.h>

#include <utility>

#include "compiler_core/spirv/limits.h"
#include "compiler_core/support/refusal.h"

namespace kiln::opencl_c {
namespace {

class ExpansionWatch final : public clang::PPCallbacks {
 public:
  ExpansionWatch(const clang::SourceManager& sources, Expansion most,
                 std::function<void()> on_passing)
      : sources_(sources), most_(most), on_passing_(std::move(on_passing)) {}

  void step(uint64_t count = 1) {
    steps_ += count;
    const bool passes = steps_ > most_.steps || sources_.getNextLocalOffset() > most_.bytes;
    if (passes && on_passing_) std::exchange(on_passing_, nullptr)();
  }

 private:
  // One that is empty gives no token.
  void MacroExpands(const clang::Token&, const clang::MacroDefinition&, clang::SourceRange,
                    const clang::MacroArgs*) override {
    step();
  }

  // Entering or leaving a file takes as long as this many tokens.
  void FileChanged(clang::SourceLocation, FileChangeReason, clang::SrcMgr::CharacteristicKind,
                   clang::FileID) override {
    step(16);
  }

  const clang::SourceManager& sources_;
  const Expansion most_;
  std::function<void()> on_passing_;
  uint64_t steps_ = 0;
};

class StructChecker final : public clang::ASTConsumer {
  struct Size {
    uint32_t depth = 0;
    uint32_t parts = 1;
  };

  void HandleTagDeclDefinition(clang::TagDecl* tag) override {
    const auto* const record = llvm::dyn_cast<clang::RecordDecl>(tag);
    if (record == nullptr) return;
    Size whole;
    for (const clang::FieldDecl* field : record->fields()) {
      const Size part =
          sizes_.lookup(field->getType()->getBaseElementTypeUnsafe()->getAsRecordDecl());
      whole.depth = std::max(whole.depth, part.depth + 1);
      whole.parts += part.parts;
      if (whole.parts > spirv::kMaxTypeParts) {
        refuse_over_limit("a type has more than " + std::to_string(spirv::kMaxTypeParts) +
                          " nested members");
      }
    }
    if (whole.depth > spirv::kMaxTypeDepth)
      refuse_over_limit("types nest more than " + std::to_string(spirv::kMaxTypeDepth) + " deep");
    sizes_[record] = whole;
  }

  llvm::DenseMap<const clang::RecordDecl*, Size> sizes_;
};

}  // namespace

void watch_expansion(clang::Preprocessor& preprocessor, Expansion most,
                     std::function<void()> on_passing) {
  auto watch = std::make_unique<ExpansionWatch>(preprocessor.getSourceManager(), most,
                                                std::move(on_passing));
  // Also those of directives, and of arguments as they are expanded.
  preprocessor.setPreprocessToken(true);
  preprocessor.setTokenWatcher([watch = watch.get()](const clang::Token&) { watch->step(); });
  preprocessor.addPPCallbacks(std::move(watch));
}

std::unique_ptr<clang::ASTConsumer> make_struct_checker() {
  return std::make_unique<StructChecker>();
}

}  // namespace kiln::opencl_c
