#include "tests/support/test_data.h"

#include <absl/strings/str_split.h>

#include <cstdlib>
#include <fstream>

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

fs::path path_from_environment(const char* variable, const fs::path& otherwise) {
  const char* value = std::getenv(variable);
  return value && *value ? value : otherwise;
}

std::vector<CorpusFile> read_manifest() {
  enum Column { kPath = 0, kFlavour = 5, kStages, kClass };
  const fs::path corpus = test_data_dir() / "corpus";
  if (!fs::exists(corpus)) return {};

  std::vector<CorpusFile> files;
  std::ifstream manifest(shared_path("corpus/MANIFEST.tsv"));
  std::string line;
  std::getline(manifest, line);  // The names of the columns.
  while (std::getline(manifest, line)) {
    const std::vector<std::string> row = absl::StrSplit(line, '\t');
    if (row.at(kPath).ends_with(".foz")) continue;
    files.push_back({corpus / row.at(kPath), row.at(kFlavour), row.at(kStages), row.at(kClass)});
  }
  return files;
}

}  // namespace

fs::path shared_path(const fs::path& name) {
  return path_from_environment("KILN_SHARED", fs::path(KILN_SOURCE_DIR).parent_path() / "shared") /
         name;
}

fs::path test_data_dir() {
  const fs::path home = path_from_environment("HOME", "/");
  const fs::path cache = path_from_environment("XDG_CACHE_HOME", home / ".cache");
  return path_from_environment("KILN_TEST_DATA", cache / "kiln-testdata");
}

const std::vector<CorpusFile>& corpus_modules() {
  static const std::vector<CorpusFile> files = read_manifest();
  return files;
}

}  // namespace kiln::test
