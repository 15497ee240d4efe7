// An object has code and constants, and nothing to import. Its sections go into one mapping, which
// is writable while it is relocated and executable afterwards.

#include "client/runtime/loader.h"

#include <elf.h>
#include <sys/mman.h>

#include <bit>
#include <cerrno>
#include <cstring>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "compiler_core/exec/sound_interface.h"
#include "compiler_core/support/archive.h"

namespace kiln::runtime {
namespace {

constexpr size_t kPageBytes = 4096;

void require(bool condition) {
  if (!condition) refuse_invalid("the binary is damaged");
}

std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  require(offset <= bytes.size() && size <= bytes.size() - offset);
  return bytes.substr(offset, size);
}

template <typename T>
std::vector<T> read_table(std::string_view bytes) {
  require(!bytes.empty() && bytes.size() % sizeof(T) == 0);
  std::vector<T> table(bytes.size() / sizeof(T));
  std::memcpy(table.data(), bytes.data(), bytes.size());
  return table;
}

class ElfFile {
 public:
  explicit ElfFile(std::string_view bytes) : bytes_(bytes) {
    if (!bytes.starts_with(ELFMAG)) refuse_invalid("the binary is not an ELF object");
    header_ = read_table<Elf64_Ehdr>(slice(bytes, 0, sizeof(Elf64_Ehdr))).front();
    if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_type != ET_REL) {
      refuse_invalid("the binary is an ELF file, but not one that Kiln made");
    }
    sections_ =
        read_table<Elf64_Shdr>(slice(bytes, header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr)));
  }

  const std::vector<Elf64_Shdr>& sections() const { return sections_; }
  const Elf64_Shdr& section(size_t index) const {
    require(index < sections_.size());
    return sections_[index];
  }
  std::string_view contents(const Elf64_Shdr& section) const {
    return slice(bytes_, section.sh_offset, section.sh_size);
  }
  std::string_view name(size_t table, size_t offset) const {
    const std::string_view names = contents(section(table));
    require(offset < names.size());
    return names.substr(offset, names.find('\0', offset) - offset);
  }
  std::string_view name(const Elf64_Shdr& section) const {
    return name(header_.e_shstrndx, section.sh_name);
  }

 private:
  std::string_view bytes_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Shdr> sections_;
};

exec::CpuProgramInfo read_info(const ElfFile& file) {
  for (const Elf64_Shdr& section : file.sections()) {
    if (file.name(section) != exec::kCpuInfoSection) continue;
    ArchiveReader archive(file.contents(section), "the binary");
    if (const auto version = ArchiveReader(archive).read<uint32_t>();
        version != exec::kCpuAbiVersion) {
      refuse_unsupported("the binary has ABI version " + std::to_string(version) +
                         ", and this runtime has " + std::to_string(exec::kCpuAbiVersion));
    }
    const auto info = archive.read<exec::CpuProgramInfo>();
    require(archive.at_end() && std::has_single_bit(info.lanes) && info.lanes <= exec::kMaxLanes);
    require(exec::is_sound(info.interface));
    if (!host_supports(info.isa)) {
      refuse_unsupported("the binary needs " + std::string(name_of(info.isa)) +
                         ", which this CPU lacks");
    }
    return info;
  }
  refuse_invalid("the binary is an ELF object, but not one that Kiln made");
}

// The 32 bits at `place`, once they refer to `target`.
uint32_t relocated(uint32_t type, uint32_t old, uint64_t place, uint64_t target) {
  const auto low_bits = [&](uint32_t scale) { return old | (target % kPageBytes >> scale) << 10U; };
  switch (type) {
    case R_X86_64_PC32: return target - place;
    case R_AARCH64_ADR_PREL_PG_HI21: {
      const uint64_t pages = target / kPageBytes - place / kPageBytes;
      return old | (pages & 3U) << 29U | (pages >> 2U & 0x7ffffU) << 5U;
    }
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return low_bits(0);
    case R_AARCH64_LDST16_ABS_LO12_NC: return low_bits(1);
    case R_AARCH64_LDST32_ABS_LO12_NC: return low_bits(2);
    case R_AARCH64_LDST64_ABS_LO12_NC: return low_bits(3);
    case R_AARCH64_LDST128_ABS_LO12_NC: return low_bits(4);
    default: refuse_unsupported("the binary has a relocation of type " + std::to_string(type));
  }
}

// Where each section goes in the mapping.
class Layout {
 public:
  explicit Layout(const ElfFile& file) {
    for (const Elf64_Shdr& section : file.sections()) {
      std::optional<size_t>& start = starts_.emplace_back();
      if ((section.sh_flags & SHF_ALLOC) == 0) continue;
      const size_t align = std::max<size_t>(section.sh_addralign, 1);
      require(section.sh_type == SHT_PROGBITS && align <= kPageBytes);
      start = (size_ + align - 1) / align * align;
      size_ = *start + file.contents(section).size();
    }
  }

  size_t size() const { return size_; }
  const std::optional<size_t>& start(size_t section) const {
    require(section < starts_.size());
    return starts_[section];
  }
  size_t place_of(const Elf64_Sym& symbol) const {
    require(start(symbol.st_shndx).has_value() &&
            symbol.st_value < size_ - *start(symbol.st_shndx));
    return *start(symbol.st_shndx) + symbol.st_value;
  }

 private:
  std::vector<std::optional<size_t>> starts_;
  size_t size_ = 0;
};

void relocate(const ElfFile& file, const Layout& layout, const Elf64_Shdr& table,
              std::byte* image) {
  const auto symbols = read_table<Elf64_Sym>(file.contents(file.section(table.sh_link)));
  require(layout.start(table.sh_info).has_value());
  for (const Elf64_Rela& relocation : read_table<Elf64_Rela>(file.contents(table))) {
    uint32_t word = 0;
    const std::string_view old =
        slice(file.contents(file.section(table.sh_info)), relocation.r_offset, sizeof(word));
    std::memcpy(&word, old.data(), old.size());
    require(ELF64_R_SYM(relocation.r_info) < symbols.size());
    const uint64_t place = *layout.start(table.sh_info) + relocation.r_offset;
    const uint64_t target =
        layout.place_of(symbols[ELF64_R_SYM(relocation.r_info)]) + relocation.r_addend;
    word = relocated(ELF64_R_TYPE(relocation.r_info), word, place, target);
    std::memcpy(image + place, &word, sizeof(word));
  }
}

size_t find_entry(const ElfFile& file, const Layout& layout) {
  for (const Elf64_Shdr& section : file.sections()) {
    if (section.sh_type != SHT_SYMTAB) continue;
    for (const Elf64_Sym& symbol : read_table<Elf64_Sym>(file.contents(section))) {
      if (file.name(section.sh_link, symbol.st_name) == exec::kCpuEntrySymbol)
        return layout.place_of(symbol);
    }
  }
  refuse_invalid("the binary has no entry point");
}

[[noreturn]] void refuse_mapping() {
  refuse_over_limit("cannot map the binary: " + std::generic_category().message(errno));
}

}  // namespace

void LoadedObject::Unmap::operator()(std::byte* image) const { munmap(image, size); }

LoadedObject::LoadedObject(std::string_view binary) {
  const ElfFile file(binary);
  info_ = read_info(file);
  const Layout layout(file);
  const size_t entry = find_entry(file, layout);

  void* mapping =
      mmap(nullptr, layout.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) refuse_mapping();
  image_ = {static_cast<std::byte*>(mapping), Unmap{layout.size()}};
  for (size_t i = 0; i < file.sections().size(); ++i) {
    if (!layout.start(i)) continue;
    const std::string_view contents = file.contents(file.section(i));
    std::memcpy(image_.get() + *layout.start(i), contents.data(), contents.size());
  }
  for (const Elf64_Shdr& section : file.sections()) {
    if (section.sh_type == SHT_RELA) relocate(file, layout, section, image_.get());
  }

  char* first = static_cast<char*>(mapping);
  __builtin___clear_cache(first, first + layout.size());
  if (mprotect(mapping, layout.size(), PROT_READ | PROT_EXEC) != 0) refuse_mapping();
  entry_ = reinterpret_cast<exec::CpuEntry>(first + entry);
}

}  // namespace kiln::runtime
