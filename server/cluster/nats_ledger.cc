#include "server/cluster/nats_ledger.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <future>

#include "cache/hex.h"
#include "proto/address.h"

namespace kiln::server {
namespace {

constexpr size_t kReaders = 16;

// Each part of a key is a token of its subject, so that the server can list by prefix.
std::string encode(const std::string& key) {
  const auto append_token = [](std::string* subject, absl::string_view part) {
    const std::string token = protocol::percent_encode(std::string(part), "-_");
    *subject += token.empty() ? "=" : absl::StrReplaceAll(token, {{"%", "="}});
  };
  return absl::StrJoin(absl::StrSplit(key, '/'), ".", append_token);
}

std::string decode(absl::string_view subject) {
  std::string key;
  for (size_t i = 0; i < subject.size(); ++i) {
    if (subject[i] != '=') {
      key += subject[i] == '.' ? '/' : subject[i];
    } else if (i + 2 < subject.size() && subject[i + 1] != '.') {
      key += cache::bytes_of_hex(std::string(subject.substr(i + 1, 2))).value_or("");
      i += 2;
    }
  }
  return key;
}

// It reads from the stream's leader, as a replica may lag; and it erases with no marker left.
class NatsLedger final : public Ledger {
 public:
  NatsLedger(Nats& nats, const std::string& cluster)
      : nats_(nats), stream_("KV_" + cluster), root_("$KV." + cluster + ".") {}

  absl::Status make() { return nats_.add_stream({.name = stream_, .subjects = root_ + ">"}); }

  absl::StatusOr<std::optional<Entry>> get(const std::string& key) const override {
    if (key.size() > kMaxKeyBytes) return std::nullopt;
    absl::StatusOr<std::optional<Nats::Stored>> last = nats_.read_last(stream_, subject_of(key));
    if (!last.ok()) return last.status();
    if (!*last) return std::nullopt;
    return Entry{key, std::move((*last)->data), static_cast<Version>((*last)->sequence)};
  }

  absl::StatusOr<std::vector<Entry>> list(const std::string& prefix) const override {
    const size_t slash = prefix.rfind('/');
    const auto subjects = nats_.list_subjects(
        stream_,
        (slash == std::string::npos ? root_ : subject_of(prefix.substr(0, slash)) + ".") + ">");
    if (!subjects.ok()) return subjects.status();
    std::vector<Entry> entries;
    for (const absl::string_view subject : *subjects) {
      std::string key = decode(subject.substr(root_.size()));
      if (key.starts_with(prefix)) entries.push_back({.key = std::move(key)});
    }
    std::ranges::sort(entries, {}, &Entry::key);

    std::vector<std::future<absl::Status>> readers;
    for (size_t first = 0; first < std::min(kReaders, entries.size()); ++first) {
      readers.push_back(
          std::async(std::launch::async, [&, first] { return fill(entries, first); }));
    }
    absl::Status status;
    for (auto& reader : readers) status.Update(reader.get());
    if (!status.ok()) return status;
    std::erase_if(entries, [](const Entry& entry) { return entry.version == Version::kAbsent; });
    return entries;
  }

  absl::Status erase(const std::string& key) override {
    return key.size() > kMaxKeyBytes ? absl::OkStatus() : nats_.purge(stream_, subject_of(key));
  }

 private:
  std::string subject_of(const std::string& key) const { return root_ + encode(key); }

  absl::Status fill(std::vector<Entry>& entries, size_t first) const {
    for (size_t i = first; i < entries.size(); i += kReaders) {
      absl::StatusOr<std::optional<Entry>> entry = get(entries[i].key);
      if (!entry.ok()) return entry.status();
      if (*entry) entries[i] = **std::move(entry);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Version> write(const std::string& key, const std::string& value,
                                std::optional<Version> expected) override {
    std::optional<Nats::Sequence> last;
    if (expected) last = static_cast<Nats::Sequence>(*expected);
    const absl::StatusOr<Nats::Sequence> stored =
        nats_.store(stream_, subject_of(key), value, last);
    if (!stored.ok()) return stored.status();
    return static_cast<Version>(*stored);
  }

  Nats& nats_;
  const std::string stream_;
  const std::string root_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Ledger>> open_nats_ledger(Nats& nats, const std::string& cluster) {
  auto ledger = std::make_unique<NatsLedger>(nats, cluster);
  if (absl::Status status = ledger->make(); !status.ok()) return status;
  return ledger;
}

}  // namespace kiln::server
