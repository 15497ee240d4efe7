// The names and values of the store's rows. docs/formats.md lists the tables.

#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "cache/digest.h"
#include "cache/title.h"

namespace kiln::cache {

// The first byte of a row's name.
enum class Table : char {
  kArtifacts = 'a',
  kBlobs = 'b',
  kChannels = 'c',
  kDriverProfiles = 'd',
  kModules = 'm',
  kOrigins = 'o',
  kReplays = 'p',
  kReleases = 'r',
  kVerdicts = 'v'
};

// What upkeep does with a table's rows. server/admin/references.cc says what each refers to.
enum class Keeping : uint8_t {
  // Stays while another row refers to it.
  kBlob,
  // Can be made again, and never changes. Collected by last use, unless a root refers to it.
  kCached,
  // Goes with the result whose key ends its name.
  kDescribing,
  // May change, and stays until it is erased. In a cluster, each write takes a lock.
  kRoot
};

struct TableInfo {
  Table table;
  Keeping keeping;
  // Goes before a row's name, which is text for a root and else ends in a digest.
  std::string_view noun;
};

// Each comes after those that it refers to.
constexpr std::array kTables = std::to_array<TableInfo>({
    {Table::kBlobs, Keeping::kBlob, "the blob"},
    {Table::kArtifacts, Keeping::kCached, "the result"},
    {Table::kModules, Keeping::kCached, "the module"},
    {Table::kReplays, Keeping::kCached, "the replay"},
    {Table::kOrigins, Keeping::kDescribing, "the origin of the result"},
    {Table::kVerdicts, Keeping::kDescribing, "the verdict on the result"},
    {Table::kDriverProfiles, Keeping::kRoot, "the driver profile"},
    {Table::kReleases, Keeping::kRoot, "the release"},
    {Table::kChannels, Keeping::kRoot, "the channel"},
});

constexpr uint32_t kStoreFormat = 1;
// These are in no table, so none may have their first letters. The format's row has no seal.
constexpr std::string_view kFormatRow = "format";
constexpr char kLedgerPrefix = 'l';

inline Table table_of(std::string_view name) { return static_cast<Table>(name.front()); }
// Null for a row of no table.
const TableInfo* info_of(std::string_view name);
inline bool is_kept_as(Keeping keeping, std::string_view name) {
  const TableInfo* const info = info_of(name);
  return info != nullptr && info->keeping == keeping;
}
inline std::string prefix_of(Table table) { return {static_cast<char>(table)}; }
// With no `rest`, it is the prefix of all the title's rows in the table.
std::string row_name(Table table, const Title& title, std::string_view rest = {});
inline std::string blob_name(std::string_view sha256) {
  return prefix_of(Table::kBlobs).append(sha256);
}

// Both take the name of a row that is not a blob.
Title title_of(std::string_view name);
std::string_view after_title(std::string_view name);
// The name of the artifact that an origin or a verdict describes.
std::string artifact_of(std::string_view description);

// For people, such as "the result 3fa4... of the title 'game'".
std::string describe_row(std::string_view name);

// A value is a seal and then the payload.
std::string seal(std::string_view name, std::string_view payload);
std::optional<std::string_view> unseal(std::string_view name, std::string_view value);

// A blob's payload is one zstd frame.
std::string compress(std::string_view content);
std::optional<std::string> decompress(std::string_view frame);

// Stands for a name in tables of millions. It is saved, so it must not change.
enum class RowId : uint64_t {};
RowId id_of(std::string_view name);

}  // namespace kiln::cache
