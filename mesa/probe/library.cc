#include "mesa/probe/library.h"

#include <elf.h>
#include <link.h>

#include <cstring>
#include <fstream>

namespace kiln::mesa {
namespace {

constexpr size_t kMaxBuildIdBytes = 64;

template <typename T>
bool read_at(std::istream& file, uint64_t offset, T& value) {
  return file.seekg(static_cast<std::streamoff>(offset)) &&
         file.read(reinterpret_cast<char*>(&value), sizeof value);
}

std::string build_id_in(std::istream& file, const Elf64_Phdr& notes) {
  const uint64_t step = notes.p_align == 8 ? 8 : 4;
  const auto aligned = [&](uint64_t offset) { return (offset + step - 1) / step * step; };
  Elf64_Nhdr note;
  for (uint64_t at = notes.p_offset;
       at < notes.p_offset + notes.p_filesz && read_at(file, at, note);) {
    const uint64_t content = aligned(at + sizeof note + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= kMaxBuildIdBytes) {
      std::string id(note.n_descsz, '\0');
      file.seekg(static_cast<std::streamoff>(content)).read(id.data(), note.n_descsz);
      return to_hex(id);
    }
    at = aligned(content + note.n_descsz);
  }
  return {};
}

}  // namespace

std::optional<LibraryInfo> read_library(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  Elf64_Ehdr header;
  if (!read_at(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_ident[EI_CLASS] != ELFCLASS64 ||
      (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64)) {
    return std::nullopt;
  }
  LibraryInfo info{.architecture = header.e_machine == EM_X86_64 ? "x86_64" : "aarch64"};
  for (size_t i = 0; i < header.e_phnum && info.build_id.empty(); ++i) {
    Elf64_Phdr segment;
    if (!read_at(file, header.e_phoff + i * sizeof segment, segment)) return std::nullopt;
    if (segment.p_type == PT_NOTE) info.build_id = build_id_in(file, segment);
  }
  return info;
}

std::optional<std::filesystem::path> loaded_library(std::string_view prefix) {
  for (const link_map* library = _r_debug.r_map; library; library = library->l_next) {
    std::filesystem::path path = library->l_name;
    if (path.filename().string().starts_with(prefix)) return path;
  }
  return std::nullopt;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

}  // namespace kiln::mesa
