#include "cache/store.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <utility>

#include "cache/file.h"

namespace kiln::cache {
namespace {

std::vector<const Database::Row*> addresses_of(const std::vector<Database::Row>& rows) {
  std::vector<const Database::Row*> addresses;
  addresses.reserve(rows.size());
  for (const Database::Row& row : rows) addresses.push_back(&row);
  return addresses;
}

bool is_root(const Database::Row* row) { return is_kept_as(Keeping::kRoot, row->name); }

}  // namespace

void Update::add_module(const Title& title, const Digest& digest, std::string_view content,
                        const internal::ModuleRecord& record) {
  add_blob(digest, content);
  add_row(row_name(Table::kModules, title, digest.view()), record.SerializeAsString());
}

void Update::add_artifact(const Title& title, const Digest& key, v1::Artifact& artifact) {
  for (v1::Blob* blob : {artifact.mutable_binary(), artifact.mutable_ir()}) {
    const std::string content = std::exchange(*blob->mutable_content(), {});
    const Digest digest = Digest::of(content);
    add_blob(digest, content);
    blob->set_sha256(digest.bytes());
    blob->set_size(content.size());
  }
  add_row(row_name(Table::kArtifacts, title, key.view()), artifact.SerializeAsString());
}

// Written even if the store has it, as that copy may be the damaged one that caused the compile.
void Update::add_blob(const Digest& digest, std::string_view content) {
  add_row(blob_name(digest.view()), compress(content));
}

void Update::add_origin(const Title& title, const std::string& module,
                        const internal::Origin& origin) {
  add_row(row_name(Table::kOrigins, title, module + origin.key()), origin.SerializeAsString());
}

void Update::add_verdict(const Title& title, const Digest& key, const internal::Verdict& verdict) {
  add_row(row_name(Table::kVerdicts, title, key.view()), verdict.SerializeAsString());
}

void Update::add_record(Table table, const Title& title, std::string_view name,
                        const google::protobuf::MessageLite& record) {
  add_row(row_name(table, title, name), record.SerializeAsString());
}

void Update::add_row(std::string name, std::string_view payload) {
  std::string value = seal(name, payload);
  rows_.push_back({std::move(name), std::move(value)});
}

absl::StatusOr<std::unique_ptr<Store>> Store::open(const std::filesystem::path& folder) {
  const std::string subject = absl::StrCat("cannot open the store in '", folder.string(), "'");
  absl::StatusOr<std::unique_ptr<Database>> database = Database::open(folder);
  if (!database.ok()) return about(subject, database.status());
  std::unique_ptr<Store> store(new Store(*std::move(database)));
  if (absl::Status status = store->check_format(); !status.ok()) return about(subject, status);
  return store;
}

Store::Store(std::unique_ptr<Database> database)
    : database_(std::move(database)), uses_(database_->folder() / kUsesFile) {}

Store::~Store() { uses_.save().IgnoreError(); }

absl::Status Store::check_format() {
  const Database::Row ours{std::string(kFormatRow), std::to_string(kStoreFormat)};
  const absl::StatusOr<std::string> found = database_->get(kFormatRow);
  if (found.ok()) {
    if (*found == ours.value) return absl::OkStatus();
    return absl::FailedPreconditionError(
        absl::StrCat("it has format ", *found, ", and this kilnd reads format ", ours.value));
  }
  if (absl::IsNotFound(found.status()) && count_rows("") != 0) {
    return absl::FailedPreconditionError("it is not a Kiln store");
  }
  // The store is new, or the row is damaged. Flushed, so that it does not depend on the log.
  const absl::Status written = database_->put(std::array{&ours});
  return written.ok() ? database_->flush() : written;
}

absl::Status Store::publish(std::span<const Update> updates) {
  std::vector<const Database::Row*> rows;
  for (const Update& update : updates) {
    for (const Database::Row& row : update.rows_) rows.push_back(&row);
  }
  if (shared_ == nullptr) return write_own(rows, Writing::kAsUse);

  // Copies come second, or this node would give hits that no other has.
  const auto roots = std::ranges::partition(rows, std::not_fn(is_root));
  const std::span others(rows.begin(), roots.begin());
  if (absl::Status status = shared_->put(others); !status.ok()) return status;
  write_own(others, Writing::kAsUse).IgnoreError();
  return shared_->put(roots);
}

absl::Status Store::keep_copies(const Update& update) const {
  return write_own(addresses_of(update.rows_), Writing::kAsUse);
}

absl::Status Store::write_own(std::span<const Database::Row* const> rows, Writing writing) const {
  if (rows.empty()) return absl::OkStatus();
  constexpr const char* kSubject = "cannot write to the store";
  // A root is small, and a channel may have to move before a release can be collected.
  if (!std::ranges::all_of(rows, is_root)) {
    if (absl::Status room = database_->check_room_for(rows); !room.ok())
      return about(kSubject, room);
  }
  const std::shared_lock lock(erasing_);
  for (const Database::Row* const row : rows) {
    // Any other row is kept for the sake of one of these, unless that has been listed already.
    const bool is_use = writing == Writing::kAsUse && is_kept_as(Keeping::kCached, row->name);
    if (is_use || has_eraser_) uses_.touch(row->name);
    doubts_.remove(row->name);
  }
  return about(kSubject, shared_ != nullptr ? database_->put_lightly(rows) : database_->put(rows));
}

absl::Status Store::erase_root(Table table, const Title& title, std::string_view name) {
  const std::string row = row_name(table, title, name);
  return shared_ != nullptr ? shared_->erase({&row, 1}) : database_->erase_durably(row);
}

bool Store::has_copy(std::string_view name) const {
  return !doubts_.has(name) && database_->get(name).ok();
}

std::optional<Database::Row> Store::own_copy(std::string name) const {
  absl::StatusOr<std::string> value = database_->get(name);
  if (!value.ok() || !unseal(name, *value)) return std::nullopt;
  return Database::Row{std::move(name), *std::move(value)};
}

Found<std::string> Store::read_own(std::string_view name) const {
  absl::StatusOr<std::string> value = database_->get(name);
  if (!value.ok() || !unseal(name, *value)) return std::nullopt;
  value->erase(0, Digest::kSize);
  return *std::move(value);
}

// Gives the payloads, and keeps copies.
std::vector<Found<std::string>> Store::read_shared(std::span<const std::string> names) const {
  std::vector<Found<std::string>> values = shared_->get(names);
  std::vector<Database::Row> copies;
  for (size_t i = 0; i < names.size(); ++i) {
    Found<std::string>& value = values[i];
    if (!value.outage().ok()) ++outages_;
    if (value && !unseal(names[i], *value)) value.reset();
    if (!value) continue;
    if (!is_kept_as(Keeping::kRoot, names[i])) copies.push_back({names[i], *value});
    value->erase(0, Digest::kSize);
  }
  // With a full disk, a node serves from the bucket.
  write_own(addresses_of(copies), Writing::kAsCopy).IgnoreError();
  return values;
}

Found<std::string> Store::read_row(std::string_view name) const {
  Found<std::string> payload = read_own(name);
  if (payload || shared_ == nullptr) return payload;
  return std::move(read_shared(std::array{std::string(name)}).front());
}

Found<std::string> Store::use_row(const std::string& name) const {
  if (shared_ == nullptr || !doubts_.has(name)) {
    const std::shared_lock lock(erasing_);
    Found<std::string> payload = read_own(name);
    if (payload) uses_.touch(name);
    if (payload || shared_ == nullptr) return payload;
  }
  Found<std::string> payload = std::move(read_shared({&name, 1}).front());
  if (payload) uses_.touch(name);
  return payload;
}

void Store::prefetch(std::span<const std::string> names) const {
  if (shared_ == nullptr) return;
  constexpr size_t kRowsAtOnce = 256;
  std::vector<std::string> lacking;
  for (const std::string& name : names) {
    if (!has_copy(name)) lacking.push_back(name);
    if (lacking.size() < kRowsAtOnce && &name != &names.back()) continue;
    const auto values = read_shared(std::exchange(lacking, {}));
    if (std::ranges::any_of(values, [](const auto& value) { return !value.outage().ok(); })) return;
  }
}

Found<internal::ModuleRecord> Store::find_module(const Title& title, const Digest& digest) const {
  return find_record<internal::ModuleRecord>(Table::kModules, title, digest.view());
}

Found<v1::Artifact> Store::find_artifact_unchecked(const Title& title, const Digest& key) const {
  return find_record<v1::Artifact>(Table::kArtifacts, title, key.view());
}

Found<v1::Artifact> Store::find_artifact(const Title& title, const Digest& key) const {
  Found<v1::Artifact> artifact = find_artifact_unchecked(title, key);
  if (!artifact) return artifact;
  for (const v1::Blob* const blob : {&artifact->binary(), &artifact->ir()}) {
    if (const Found<std::string> frame = read_frame(blob->sha256()); !frame) return frame.outage();
  }
  return artifact;
}

Found<v1::Artifact> Store::find_artifact_afresh(const Title& title, const Digest& key) const {
  if (shared_ != nullptr) {
    const auto row = read_shared(std::array{row_name(Table::kArtifacts, title, key.view())});
    if (!row.front()) return row.front().outage();
  }
  return find_artifact(title, key);
}

Found<internal::Verdict> Store::find_verdict(const Title& title, const Digest& key) const {
  return read_record<internal::Verdict>(row_name(Table::kVerdicts, title, key.view()));
}

bool Store::hold_blob(std::string_view sha256) const {
  const std::string name = blob_name(sha256);
  const std::shared_lock lock(erasing_);
  uses_.touch(name);
  return read_own(name).has_value();
}

Found<std::string> Store::read_blob(std::string_view sha256) const {
  const Found<std::string> frame = read_frame(sha256);
  std::optional<std::string> content = frame ? decompress(*frame) : std::nullopt;
  if (!content) return frame.outage();
  return *std::move(content);
}

Found<std::string> Store::serve_blob(const std::string& sha256) const {
  return hot_.find_or_read(sha256, [&] { return read_blob(sha256); });
}

Found<std::string> Store::serve_frame(const std::string& sha256) const {
  return hot_.find_or_read(sha256 + ".zst", [&] { return read_frame(sha256); });
}

Found<std::string> Store::read_frame(std::string_view sha256) const {
  return read_row(blob_name(sha256));
}

absl::Status Store::list_rows(std::string_view prefix, Database::Visit visit) const {
  return shared_ != nullptr ? shared_->list(prefix, visit) : database_->list(prefix, visit);
}

// Damage hides rows here as it does from any other read.
absl::Status Store::read_rows(const std::string& prefix,
                              absl::FunctionRef<void(std::string)> take) const {
  std::vector<std::string> names;
  absl::Status status = list_rows(prefix, [&](const Database::Entry& row) {
    names.emplace_back(row.name);
    return absl::OkStatus();
  });
  if (!status.ok() && !absl::IsDataLoss(status)) return status;
  std::ranges::sort(names);
  if (!is_kept_as(Keeping::kRoot, prefix)) prefetch(names);
  for (const std::string& name : names) {
    Found<std::string> payload = read_row(name);
    if (!payload.outage().ok()) return payload.outage();
    if (payload) take(*std::move(payload));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Title>> Store::list_titles(Table table) const {
  std::set<Title> titles;
  absl::Status status = list_rows(prefix_of(table), [&](const Database::Entry& row) {
    titles.insert(title_of(row.name));
    return absl::OkStatus();
  });
  if (!status.ok()) return status;
  return std::vector(titles.begin(), titles.end());
}

uint64_t Store::count_rows(const std::string& prefix) const {
  uint64_t count = 0;
  const auto add_one = [&](const Database::Entry&) {
    ++count;
    return absl::OkStatus();
  };
  database_->list(prefix, add_one).IgnoreError();
  return count;
}

Store::Usage Store::usage(const Title& title) const {
  return {.modules = count_rows(row_name(Table::kModules, title)),
          .artifacts = count_rows(row_name(Table::kArtifacts, title)),
          .disk_bytes = database_->disk_bytes()};
}

}  // namespace kiln::cache
