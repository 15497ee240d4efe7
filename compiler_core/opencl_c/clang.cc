// Runs Clang on one source, with its files in memory.

#include <clang/Basic/DiagnosticOptions.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <algorithm>
#include <filesystem>

#include "compiler_core/exec/opencl_features.h"
#include "compiler_core/opencl_c/compile.h"
#include "compiler_core/opencl_c/growth.h"
#include "compiler_core/support/refusal.h"

namespace kiln::opencl_c {

// The text of Clang's opencl-c-base.h.
extern const char kBaseHeader[];

namespace {

namespace fs = std::filesystem;
using File = v1::Program::File;

constexpr const char* kBaseHeaderPath = "/<built-in>/opencl-c-base.h";
constexpr const char* kDefaultSourcePath = "program.cl";

// Beyond the size of the program itself.
constexpr Expansion kMostExpansion{.steps = 1U << 23, .bytes = 64U << 20};
// Parsing is far slower than preprocessing. So once a source has grown this much, it is first
// preprocessed alone, to find quickly whether it passes the limit.
constexpr Expansion kUsualExpansion{.steps = 1U << 18, .bytes = 4U << 20};

constexpr const char* kFixedArguments[] = {
    "-triple", "spirv64-unknown-unknown", "-x", "cl", "-nostdsysteminc", "-nobuiltininc",
    // Declares each built-in function as it is met. Parsing them all would take far longer.
    "-fdeclare-opencl-builtins", "-include", kBaseHeaderPath, "-cl-kernel-arg-info",
    // No pass runs, but only an optimising Clang emits the bodies of inline functions.
    "-O1", "-disable-lifetime-markers", "-relaxed-aliasing", "-discard-value-names",
    // What the device reports, and the one moment of __DATE__ and __TIME__.
    "-D__OPENCL_VERSION__=300", "-D__IMAGE_SUPPORT__=1", "-source-date-epoch", "0",
    "-disable-pragma-debug-crash", "-ferror-limit", "20",
    // Other compilers only warn of these, so programs have them.
    "-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion"};

std::string path_of(const File& source) {
  if (source.path().empty()) return kDefaultSourcePath;
  // Clang would take it for an option.
  return source.path().starts_with('-') ? "./" + source.path() : source.path();
}

std::string list_extensions() {
  std::string list = "-cl-ext=-all";
  for (const exec::OpenClName& each : exec::kOpenClExtensions) list.append(",+").append(each.name);
  for (const exec::OpenClName& each : exec::kOpenClFeatures) list.append(",+").append(each.name);
  return list;
}

// Users' text is only ever the value of an option, so it cannot become one.
std::vector<std::string> make_arguments(const Unit& unit) {
  const Options& options = unit.options;
  const std::string path = path_of(unit.source);
  const fs::path folder = fs::path(path).parent_path();
  std::vector<std::string> arguments(std::begin(kFixedArguments), std::end(kFixedArguments));
  arguments.insert(arguments.end(), {list_extensions(), "-cl-std=" + options.language, "-I",
                                     folder.empty() ? "." : folder.string()});
  arguments.insert(arguments.end(), options.flags.begin(), options.flags.end());
  for (const std::string& each : options.include_folders) {
    arguments.insert(arguments.end(), {"-I", each});
  }
  for (const Macro& macro : options.macros) {
    arguments.emplace_back(macro.undefine ? "-U" : "-D");
    arguments.push_back(macro.undefine ? macro.name : macro.name + "=" + macro.value);
  }
  arguments.push_back(path);
  return arguments;
}

// Deep enough that no path climbs past the root, where it could meet another.
std::string working_folder(const v1::Program& program) {
  ptrdiff_t climbs = 0;
  for (const auto* files : {&program.sources(), &program.headers()}) {
    for (const File& file : *files) {
      const fs::path path = fs::path(file.path()).lexically_normal();
      climbs = std::max(climbs, std::count(path.begin(), path.end(), ".."));
    }
  }
  std::string folder = "/<working>";
  for (; climbs > 0; --climbs) folder += "/<working>";
  return folder;
}

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> make_files(const Unit& unit) {
  constexpr size_t kLongestPath = 4096;
  const auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  if (files->setCurrentWorkingDirectory(working_folder(unit.program))) {
    internal_error("the files in memory have no working folder");
  }
  // Of two with one path, the first counts.
  const auto add = [&](const std::string& path, llvm::StringRef text) {
    if (path.empty() || path.size() > kLongestPath || path.find('\0') != std::string::npos) {
      refuse_invalid("the path of a header or source is empty, too long, or holds a NUL");
    }
    files->addFile(path, 0, llvm::MemoryBuffer::getMemBuffer(text, path));
  };
  add(kBaseHeaderPath, kBaseHeader);
  add(path_of(unit.source), unit.source.text());
  for (const File& header : unit.program.headers()) add(header.path(), header.text());
  for (const File& source : unit.program.sources()) add(path_of(source), source.text());
  return files;
}

// Writes the log, and keeps the first error on a line of its own.
class Diagnostics final : public clang::TextDiagnosticPrinter {
 public:
  Diagnostics(llvm::raw_string_ostream& log, clang::DiagnosticOptions& options)
      : TextDiagnosticPrinter(log, options), log_(log.str()) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override {
    const bool is_error = level >= clang::DiagnosticsEngine::Error;
    if (is_error && first_error_.empty()) first_error_ = summarise(diagnostic);
    if (log_.size() < kMaxLogBytes) TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
  }

  const std::string& first_error() const { return first_error_; }

 private:
  static std::string summarise(const clang::Diagnostic& diagnostic) {
    llvm::SmallString<128> text;
    if (diagnostic.hasSourceManager() && diagnostic.getLocation().isValid()) {
      const clang::SourceManager& sources = diagnostic.getSourceManager();
      text.append({sources.getFileLoc(diagnostic.getLocation()).printToString(sources), ": "});
    }
    diagnostic.FormatDiagnostic(text);
    return std::string(text);
  }

  const std::string& log_;
  std::string first_error_;
};

void configure(clang::CompilerInstance& clang, const Unit& unit, Diagnostics& diagnostics) {
  const std::vector<std::string> arguments = make_arguments(unit);
  std::vector<const char*> pointers(arguments.size());
  std::ranges::transform(arguments, pointers.begin(), &std::string::c_str);
  clang::DiagnosticOptions defaults;
  clang::DiagnosticsEngine engine(clang::DiagnosticIDs::create(), defaults, &diagnostics,
                                  /*ShouldOwnClient=*/false);
  if (!clang::CompilerInvocation::CreateFromArgs(clang.getInvocation(), pointers, engine)) {
    refuse_invalid(diagnostics.first_error());
  }
  clang.setVirtualFileSystem(make_files(unit));
  clang.createDiagnostics(&diagnostics, /*ShouldOwnClient=*/false);
}

void run_action(clang::FrontendAction& action, const Unit& unit, Diagnostics& diagnostics) {
  auto instance = std::make_unique<clang::CompilerInstance>();
  clang::CompilerInstance& clang = *instance;
  configure(clang, unit, diagnostics);
  if (!clang.createTarget() || !action.BeginSourceFile(clang, clang.getFrontendOpts().Inputs[0]))
    return;
  // A refusal is thrown past Clang's own clean-up, and leaves it unfit to be destroyed.
  clang::CompilerInstance* const running = instance.release();
  llvm::consumeError(action.Execute());
  instance.reset(running);
  action.EndSourceFile();
}

class Preprocess final : public clang::PreprocessorFrontendAction {
 public:
  explicit Preprocess(size_t own_bytes) : own_bytes_(own_bytes) {}

 private:
  void ExecuteAction() override {
    clang::Preprocessor& preprocessor = getCompilerInstance().getPreprocessor();
    const Expansion most{kMostExpansion.steps + own_bytes_, kMostExpansion.bytes + own_bytes_};
    watch_expansion(preprocessor, most, [] {
      refuse_over_limit("macros and includes add over " + std::to_string(kMostExpansion.steps) +
                        " tokens or " + std::to_string(kMostExpansion.bytes >> 20) +
                        " MiB to the source");
    });
    preprocessor.EnterMainSourceFile();
    preprocessor.LexTokensUntilEOF();
  }

  const size_t own_bytes_;
};

void check_expansion(const Unit& unit) {
  std::string unread;
  llvm::raw_string_ostream stream(unread);
  clang::DiagnosticOptions style;
  Diagnostics diagnostics(stream, style);
  Preprocess action(unit.program.ByteSizeLong());
  run_action(action, unit, diagnostics);
}

// Clang's own action for this would bring in all of LLVM's optimisers.
class GenerateModule final : public clang::ASTFrontendAction {
 public:
  GenerateModule(const Unit& unit, llvm::LLVMContext& context) : unit_(unit), context_(context) {}

  std::unique_ptr<llvm::Module> take() { return std::move(module_); }

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& clang,
                                                        llvm::StringRef /*path*/) override {
    watch_expansion(clang.getPreprocessor(), kUsualExpansion, [this] { check_expansion(unit_); });
    auto generator = clang::CreateLLVMCodeGen(clang, "program", context_);
    generator_ = generator.get();
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(make_struct_checker());
    consumers.push_back(std::move(generator));
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }

  void EndSourceFileAction() override { module_ = generator_->ReleaseModule(); }

  const Unit& unit_;
  llvm::LLVMContext& context_;
  clang::CodeGenerator* generator_ = nullptr;
  std::unique_ptr<llvm::Module> module_;
};

}  // namespace

std::unique_ptr<llvm::Module> run_clang(const Unit& unit, llvm::LLVMContext& context,
                                        std::string& log) {
  llvm::raw_string_ostream stream(log);
  clang::DiagnosticOptions style;
  style.ShowOptionNames = true;
  Diagnostics diagnostics(stream, style);
  GenerateModule action(unit, context);
  run_action(action, unit, diagnostics);
  // One message may quote a line of any length.
  if (log.size() > kMaxLogBytes) log.replace(kMaxLogBytes, std::string::npos, "...\n");
  if (!diagnostics.first_error().empty()) refuse_invalid(diagnostics.first_error());
  std::unique_ptr<llvm::Module> module = action.take();
  if (!module) internal_error("Clang gave neither code nor an error");
  return module;
}

}  // namespace kiln::opencl_c
