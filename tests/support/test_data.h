// Finds the test data that is kept outside the repository. Tests that need it skip without it.

#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

namespace kiln::test {

// A path under $KILN_SHARED, or else under the folder `shared` beside the repository.
std::filesystem::path shared_path(const std::filesystem::path& name);

// $KILN_TEST_DATA, or else kiln-testdata in the user's cache folder.
std::filesystem::path test_data_dir();

// A row of the corpus's manifest.
struct CorpusFile {
  std::filesystem::path path;
  // As the manifest spells them: "Shader" or "Kernel"; "Vertex"; "core", "later" or "invalid".
  std::string flavour;
  std::string stages;
  std::string category;
};

// The corpus's modules, without its archives. Empty if the manifest or the files are missing.
const std::vector<CorpusFile>& corpus_modules();

}  // namespace kiln::test

#define KILN_SKIP_WITHOUT(path) \
  if (!std::filesystem::exists(path)) GTEST_SKIP() << (path) << " is missing"

#define KILN_SKIP_WITHOUT_CORPUS() \
  if (::kiln::test::corpus_modules().empty()) GTEST_SKIP() << "the corpus is not restored"
