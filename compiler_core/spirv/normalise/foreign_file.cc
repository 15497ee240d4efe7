#include "compiler_core/spirv/normalise/foreign_file.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

namespace kiln::spirv {
namespace {

using namespace std::string_view_literals;

struct Sign {
  std::string_view bytes;
  const char* meaning;
};

constexpr const char* kWideText = "UTF-16 or UTF-32 text; save SPIR-V assembly as UTF-8";
constexpr Sign kPrefixes[] = {
    {"version https://git-lfs", "a Git LFS pointer; run `git lfs pull` to get the real file"},
    {"/annex/objects/", "a git-annex pointer; run `git annex get` to get the real file"},
    {"\x81"
     "FOSSILIZEDB",
     "a Fossilize archive (.foz)"},
    {"DXBC", "Direct3D bytecode (DXBC or DXIL); compile the source with `dxc -spirv`"},
    {"BC\xc0\xde", "LLVM bitcode or raw DXIL"},
    {"MTLB", "a Metal library"},
    {"LOMS", "a SMOL-V module; decode it first"},
    {"\177ELF", "an ELF object"},
    {"MZ\x90", "a Windows program"},
    {"\x1f\x8b", "gzip data; decompress it first"},
    {"\x28\xb5\x2f\xfd", "zstd data; decompress it first"},
    {"\3757zXZ", "xz data; decompress it first"},
    {"BZh", "bzip2 data; decompress it first"},
    {"PK\x03\x04", "a zip archive; unpack it first"},
    {"7z\xbc\xaf", "a 7z archive; unpack it first"},
    {"\x89PNG", "a PNG image"},
    {"\xff\xfe", kWideText},
    {"\xfe\xff", kWideText},
    {"\0\0\xfe\xff"sv, kWideText},
};

constexpr const char* kGlsl = "GLSL source; compile it first, as with `glslangValidator -V`";
constexpr const char* kHlsl = "HLSL or Slang source; compile it first, as with `dxc -spirv`";
constexpr const char* kWgsl = "WGSL source; compile it first, as with `naga` or `tint`";
constexpr const char* kOpenCl = "OpenCL C source; compile it to SPIR-V first";
// The first that a text holds decides, so the surest come first.
constexpr Sign kPhrases[] = {
    {"0x07230203", "SPIR-V written out as numbers in text; pass the binary file"},
    {"#version", kGlsl},
    {"<metal_stdlib>", "Metal source"},
    {"@vertex", kWgsl},
    {"@fragment", kWgsl},
    {"@compute", kWgsl},
    {"[numthreads", kHlsl},
    {"[shader(", kHlsl},
    {"SV_", kHlsl},
    {"cbuffer", kHlsl},
    {"kernel void", kOpenCl},
    {"gl_", kGlsl},
    {"layout(", kGlsl},
    {"layout (", kGlsl},
    {"float4", kHlsl},
    {"void main", kGlsl},
    {"<html", "a web page, perhaps from a failed download"},
};

// UTF-16 without a byte-order mark: ASCII with a zero beside each character.
bool is_wide_text(std::string_view start) {
  constexpr size_t kSample = 16;
  if (start.size() < kSample) return false;
  const bool zero_first = start[0] == '\0';
  for (size_t i = 0; i < kSample; ++i) {
    if ((start[i] == '\0') != ((i % 2 == 0) == zero_first)) return false;
  }
  return true;
}

bool is_text(std::string_view start) {
  return std::ranges::all_of(start, [](unsigned char c) { return c >= '\t'; });
}

std::string identify(std::string_view start) {
  for (const Sign& sign : kPrefixes) {
    if (start.starts_with(sign.bytes)) return sign.meaning;
  }
  if (is_wide_text(start)) return kWideText;
  if (!is_text(start)) {
    return absl::StrCat("binary data that starts with 0x",
                        absl::BytesToHexString(std::string(start.substr(0, 4))));
  }
  for (const Sign& sign : kPhrases) {
    if (start.find(sign.bytes) != std::string_view::npos) return sign.meaning;
  }
  return "text that does not start with a SPIR-V instruction";
}

}  // namespace

std::string describe_foreign_file(std::string_view bytes) {
  constexpr size_t kBytesExamined = 64 << 10;
  return "not a SPIR-V module: this is " + identify(bytes.substr(0, kBytesExamined));
}

}  // namespace kiln::spirv
