// The runtime's loader, on objects that are damaged or meant for something else.

#include <elf.h>
#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "compiler_core/exec/cpu_abi.h"
#include "compiler_core/support/status.h"
#include "tests/end_to_end/cpu_shader.h"
#include "tests/support/files.h"

namespace kiln::test {
namespace {

using testing::HasSubstr;

// The sine needs constants, and so relocations.
std::string binary_for(const std::string& target) {
  const CpuShader shader(Stage::kCompute, R"(
    layout(local_size_x = 16) in;
    layout(binding = 0) buffer Data { float values[]; };
    void main() { values[gl_LocalInvocationIndex] = sin(values[gl_LocalInvocationIndex]); })",
                         {.target = target});
  return shader.artifact().binary;
}

// Empty if the binary loads. It is never run.
std::string refusal_of(std::string_view binary) {
  return std::string(catch_refusal([&] { const runtime::Program program(binary); }).message());
}

class LoaderTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(refusal_of(binary), ""); }

  std::string binary = binary_for("llvmpipe");
};

TEST_F(LoaderTest, RefusesEveryTruncation) {
  for (size_t size = 0; size < binary.size(); ++size) {
    // A copy of its own, so that a sanitiser sees a read past the end.
    const std::vector<char> start(binary.data(), binary.data() + size);
    ASSERT_NE(refusal_of({start.data(), size}), "") << size << " bytes";
  }
}

TEST_F(LoaderTest, SaysWhatAForeignFileIs) {
  EXPECT_THAT(refusal_of("#!/bin/sh\n"), HasSubstr("not an ELF object"));
  EXPECT_THAT(refusal_of(read_file("/bin/sh")), HasSubstr("not one that Kiln made"));
  binary.at(binary.find(exec::kCpuInfoSection) + 1) = 'X';
  EXPECT_THAT(refusal_of(binary), HasSubstr("not one that Kiln made"));
}

TEST_F(LoaderTest, LoadsJustTheInstructionSetsOfThisCpu) {
  for (const exec::CpuIsa isa : exec::kCpuIsas) {
    const std::string name(name_of(isa));
    EXPECT_EQ(refusal_of(binary_for("llvmpipe-" + name)),
              host_supports(isa) ? "" : "the binary needs " + name + ", which this CPU lacks");
  }
}

TEST_F(LoaderTest, SurvivesChangedHeadersAndTables) {
  Elf64_Ehdr header;
  std::memcpy(&header, binary.data(), sizeof(header));
  // The file's header, the sections' headers, and all of it.
  const std::array<std::pair<size_t, size_t>, 3> regions = {
      {{0, sizeof(header)},
       {header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)},
       {0, binary.size()}}};

  std::mt19937 random(1);
  for (const auto& [start, size] : regions) {
    int refused = 0;
    for (int trial = 0; trial < 3000; ++trial) {
      std::string changed = binary;
      for (int i = 0; i <= trial % 3; ++i) {
        const size_t place = start + random() % size;
        changed[place] = static_cast<char>(random());
      }
      refused += refusal_of(changed).empty() ? 0 : 1;
    }
    EXPECT_GT(refused, 100) << "in " << size << " bytes from " << start;
  }
}

}  // namespace
}  // namespace kiln::test
