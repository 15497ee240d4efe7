#include "compiler_core/opencl_c/growth.h"

#include <clang/AST/Decl.h>
#include <clang/AST/Expr.h>
#include <clang/Sema/Sema.h>

#include <algorithm>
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

constexpr uint64_t kMaxDesignatedElements = 1U << 22;

// Zero if it has an error, which Clang reports.
uint64_t index_in(const clang::Expr& index, const clang::ASTContext& context) {
  clang::Expr::EvalResult result;
  if (index.isValueDependent() || !index.EvaluateAsInt(result, context)) return 0;
  return result.Val.getInt().getLimitedValue(kMaxDesignatedElements);
}

// Clang makes every element up to the last that is designated, and a range copies all that follows
// it. Refuses an initialiser that needs too many once there are so many `copies` of it.
void check_designators(const clang::Expr& initialiser, uint64_t copies,
                       const clang::ASTContext& context) {
  const auto check_length = [&](uint64_t length) {
    if (copies * length <= kMaxDesignatedElements) return;
    refuse_over_limit("a designator stands for more than " +
                      std::to_string(kMaxDesignatedElements) + " elements");
  };
  if (const auto* list = llvm::dyn_cast<clang::InitListExpr>(&initialiser)) {
    // Its own designators were checked as they were read.
    if (copies == 1) return;
    check_length(list->getNumInits());
    for (const clang::Expr* part : list->inits()) check_designators(*part, copies, context);
  } else if (const auto* designated = llvm::dyn_cast<clang::DesignatedInitExpr>(&initialiser)) {
    for (const clang::DesignatedInitExpr::Designator& step : designated->designators()) {
      if (step.isArrayDesignator()) {
        check_length(index_in(*designated->getArrayIndex(step), context) + 1);
      } else if (step.isArrayRangeDesignator()) {
        const uint64_t first = index_in(*designated->getArrayRangeStart(step), context);
        const uint64_t last = index_in(*designated->getArrayRangeEnd(step), context);
        check_length(last + 1);
        copies *= last - std::min(first, last) + 1;
      }
    }
    check_designators(*designated->getInit(), copies, context);
  }
}

}  // namespace

// The linker sends the parser's calls of Sema::ActOnDesignatedInitializer to the second, which
// reaches Clang's own as the first.
using ActOnDesignators = clang::ExprResult(clang::Sema&, clang::Designation&, clang::SourceLocation,
                                           bool, clang::ExprResult);
ActOnDesignators act_on_designators asm("__real_" KILN_ACT_ON_DESIGNATORS);
ActOnDesignators act_on_designators_and_check asm("__wrap_" KILN_ACT_ON_DESIGNATORS);

clang::ExprResult act_on_designators_and_check(clang::Sema& sema, clang::Designation& designation,
                                               clang::SourceLocation equals, bool is_gnu_syntax,
                                               clang::ExprResult value) {
  const clang::ExprResult whole =
      act_on_designators(sema, designation, equals, is_gnu_syntax, value);
  if (whole.isUsable()) check_designators(*whole.get(), 1, sema.getASTContext());
  return whole;
}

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
