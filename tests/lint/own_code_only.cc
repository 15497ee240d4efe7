// A plugin that keeps clang-tidy's checks out of system headers. They report nothing there, yet
// loading and walking those headers would be half of the lint's time.

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace kiln::lint {
namespace {

class ScopeSetter final : public clang::ASTConsumer {
 public:
  void HandleTranslationUnit(clang::ASTContext& context) override {
    std::vector<clang::Decl*> scope;
    // This leaves out what is precompiled, which scripts/lint.sh takes apart.
    for (clang::Decl* const declaration : context.getTranslationUnitDecl()->noload_decls()) {
      if (!context.getSourceManager().isInSystemHeader(declaration->getLocation()))
        scope.push_back(declaration);
    }
    context.setTraversalScope(scope);
  }
};

class Plugin final : public clang::PluginASTAction {
 public:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance&,
                                                        llvm::StringRef) override {
    return std::make_unique<ScopeSetter>();
  }
  bool ParseArgs(const clang::CompilerInstance&, const std::vector<std::string>&) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<Plugin> kRegistration("own-code-only", "");

}  // namespace
}  // namespace kiln::lint
