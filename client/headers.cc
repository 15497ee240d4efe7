#include "client/headers.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "compiler_core/opencl_c/options.h"
#include "compiler_core/support/refusal.h"

namespace kiln::opencl {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

bool is_word_letter(unsigned char letter) { return std::isalnum(letter) || letter == '_'; }

bool may_include(std::string_view text) {
  return text.find("include") != std::string_view::npos ||
         text.find("embed") != std::string_view::npos;
}

// With continued lines joined, and each comment turned into a space.
std::string logical_lines(std::string_view text) {
  std::string lines;
  char quote = 0;
  while (!text.empty()) {
    size_t length = 1;
    if (text.starts_with("\\\n") || text.starts_with("\\\r\n")) {
      length = text.find('\n') + 1;
    } else if (quote == 0 && text.starts_with("/*")) {
      length = std::min(text.find("*/", 2), text.size() - 2) + 2;
      lines += ' ';
    } else if (quote == 0 && text.starts_with("//")) {
      length = std::min(text.find_first_of("\r\n"), text.size());
    } else {
      const char letter = text.front() == '\r' ? '\n' : text.front();
      if (quote != 0 && letter == '\\' && text.size() > 1) length = 2;
      if (letter == quote || letter == '\n') {
        quote = 0;
      } else if (quote == 0 && (letter == '"' || letter == '\'')) {
        quote = letter;
      }
      lines += letter;
    }
    text.remove_prefix(length);
  }
  return lines;
}

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_word_letter));
  text.remove_prefix(word.size());
  return word;
}

// All in a directive's operand or a macro's value that may name a file or another macro: what is
// in quotes or angle brackets, and bare words and paths, which a macro may turn into strings.
Names names_in(std::string_view text) {
  constexpr std::string_view kSeparators = " \t(),\"<>";
  Names names;
  while (!text.empty()) {
    const char first = text.front();
    if (kSeparators.find(first) != std::string_view::npos) text.remove_prefix(1);
    const std::string_view ends = first == '"' ? "\"" : first == '<' ? ">" : kSeparators;
    const size_t length = std::min(text.find_first_of(ends), text.size());
    if (length > 0) names.emplace(text.substr(0, length));
    text.remove_prefix(std::min(length + (ends.size() == 1 ? 1 : 0), text.size()));
  }
  return names;
}

// Each name that an include may stand for is tried once from each folder that has such an include.
class Gatherer {
 public:
  Gatherer(const Header& source, const opencl_c::Options& options, std::vector<Header>& headers)
      : headers_(headers), folders_{fs::path(source.path).parent_path()} {
    folders_.insert(folders_.end(), options.include_folders.begin(), options.include_folders.end());
    for (const opencl_c::Macro& macro : options.macros) define(macro.name, macro.value);
    scan(source);
    for (const Header& header : headers) {
      tried_.insert(fs::path(header.path).lexically_normal());
      bytes_ += header.text.size();
      scan(header);
    }
  }

  void run() {
    while (!pending_.empty()) {
      const auto [name, folder] = std::move(pending_.back());
      pending_.pop_back();
      for (const std::string& value : macros_[name]) want(value, folder);
      add_file(folder / name);
      for (const fs::path& other : folders_) add_file(other / name);
    }
  }

 private:
  void scan(const Header& file) {
    const fs::path folder = fs::path(file.path).parent_path();
    const std::string lines = logical_lines(file.text);
    for (size_t hash = lines.find('#'); hash != std::string::npos;) {
      const size_t end = lines.find('\n', hash);
      scan_directive(std::string_view(lines).substr(0, end).substr(hash + 1), folder);
      hash = lines.find('#', end);
    }
  }

  void scan_directive(std::string_view line, const fs::path& folder) {
    const std::string_view directive = take_word(line);
    if (directive.starts_with("include") || directive == "embed" ||
        line.find("__has_include") != std::string_view::npos ||
        line.find("__has_embed") != std::string_view::npos) {
      for (const std::string& name : names_in(line)) want(name, folder);
    } else if (directive == "define") {
      const std::string_view name = take_word(line);
      define(name, line);
    }
  }

  void define(std::string_view macro, std::string_view value) {
    const std::string name(take_word(macro));
    const auto users = wanted_.find(name);
    for (const std::string& part : names_in(value)) {
      if (!macros_[name].insert(part).second || users == wanted_.end()) continue;
      for (const fs::path& folder : users->second) want(part, folder);
    }
  }

  void want(const std::string& name, const fs::path& folder) {
    if (wanted_[name].insert(folder).second) pending_.emplace_back(name, folder);
  }

  void add_file(const fs::path& reached) {
    const fs::path path = reached.lexically_normal();
    if (headers_.size() >= kMaxHeaders || !tried_.insert(path).second) return;
    // Fails for all but regular files, so a pipe or a device is never opened.
    std::error_code error;
    const uintmax_t size = fs::file_size(reached, error);
    if (error || bytes_ + size > kMaxHeaderBytes) return;

    Header header{.path = path, .text = std::string(size, '\0')};
    std::ifstream file(reached, std::ios::binary);
    if (!file.read(header.text.data(), static_cast<std::streamsize>(size))) return;
    bytes_ += size;
    scan(header);
    headers_.push_back(std::move(header));
  }

  std::vector<Header>& headers_;
  std::vector<fs::path> folders_;
  size_t bytes_ = 0;
  std::set<fs::path> tried_;
  // What each macro's definitions mention.
  std::map<std::string, Names> macros_;
  // The folders of the files that may include each name.
  std::map<std::string, std::set<fs::path>> wanted_;
  std::vector<std::pair<std::string, fs::path>> pending_;
};

std::optional<opencl_c::Options> parse_if_sound(const std::string& options) {
  try {
    return opencl_c::parse_options(options);
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

}  // namespace

void gather_headers(const Header& source, const std::string& options,
                    std::vector<Header>& headers) {
  if (!may_include(source.text)) return;
  // It is for the build to report bad options.
  if (const auto parsed = parse_if_sound(options)) Gatherer(source, *parsed, headers).run();
}

}  // namespace kiln::opencl
