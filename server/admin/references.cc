#include "server/admin/references.h"

#include <absl/container/flat_hash_set.h>

#include "cache/pack/index.h"

namespace kiln::server {
namespace {

using cache::Table;
using internal::ReleaseRecord;

bool visit_rows(std::string_view bytes, VisitName visit) {
  cache::Rows rows;
  if (!cache::append_rows(rows, bytes)) return false;
  for (const cache::Row& row : rows) visit(cache::blob_name(row.blob.view()));
  return true;
}

class ReleaseVisitor {
 public:
  ReleaseVisitor(const cache::Store& store, cache::Title title, VisitName visit)
      : store_(store), title_(std::move(title)), visit_(visit) {}

  bool visit(const ReleaseRecord& release) {
    visit_list<internal::Shaders>(release.shaders(), [&](const internal::Shaders& chunk) {
      for (const v1::Shader& shader : chunk.shaders())
        visit_row(Table::kModules, shader.module_sha256());
    });
    visit_pipelines(release.pipelines());
    visit_pipelines(release.captures().inherited());
    visit_pipelines(release.captures().sent());
    visit_ids(release.captures().subjects());
    for (const internal::BuildRecord& build : release.builds()) visit_build(build);
    return is_whole_;
  }

 private:
  // A file that was no module has no digest, and a failure has no key.
  void visit_row(Table table, const std::string& name) const {
    if (!name.empty()) visit_(row_name(table, title_, name));
  }

  void visit_chunks(const internal::Chunks& chunks,
                    absl::FunctionRef<bool(const std::string&)> read) {
    for (const std::string& digest : chunks.blobs()) {
      visit_(cache::blob_name(digest));
      const std::optional<std::string> bytes = store_.read_blob(digest);
      is_whole_ &= bytes && read(*bytes);
    }
  }

  template <typename List>
  void visit_list(const internal::Chunks& chunks, absl::FunctionRef<void(const List&)> read) {
    visit_chunks(chunks, [&](const std::string& bytes) {
      List chunk;
      if (!chunk.ParseFromString(bytes)) return false;
      read(chunk);
      return true;
    });
  }

  void visit_ids(const internal::Chunks& chunks) {
    visit_list<internal::Ids>(chunks, [](const internal::Ids&) {});
  }

  void visit_pipelines(const internal::PipelineList& list) {
    visit_ids(list.ids());
    visit_list<internal::Pipelines>(list.pipelines(), [&](const internal::Pipelines& chunk) {
      for (const internal::StoredPipeline& pipeline : chunk.pipelines()) {
        for (const std::string& module : pipeline.modules()) visit_row(Table::kModules, module);
      }
    });
  }

  void visit_build(const internal::BuildRecord& build) {
    visit_chunks(build.index(),
                 [&](const std::string& bytes) { return visit_rows(bytes, visit_); });
    visit_ids(build.grown());
    const bool is_mesa = build.summary().edition().target().has_mesa();
    visit_list<v1::Costs>(build.costs(), [&](const v1::Costs& chunk) {
      for (const v1::Cost& cost : chunk.costs())
        visit_row(is_mesa ? Table::kReplays : Table::kArtifacts, cost.key());
    });
  }

  const cache::Store& store_;
  const cache::Title title_;
  const VisitName visit_;
  bool is_whole_ = true;
};

}  // namespace

bool for_each_reference(const cache::Store& store, std::string_view name, VisitName visit) {
  const std::optional<std::string> payload = store.read_row(name);
  if (payload) return for_each_reference(store, name, *payload, visit);
  // A module's name alone says what it needs.
  if (cache::table_of(name) == Table::kModules) for_each_reference(store, name, "", visit);
  return false;
}

bool for_each_reference(const cache::Store& store, std::string_view name,
                        const std::string& payload, VisitName visit) {
  switch (cache::table_of(name)) {
    case Table::kArtifacts: {
      v1::Artifact artifact;
      if (!artifact.ParseFromString(payload)) return false;
      visit(cache::blob_name(artifact.binary().sha256()));
      visit(cache::blob_name(artifact.ir().sha256()));
      return true;
    }
    case Table::kModules: visit(cache::blob_name(cache::after_title(name))); return true;
    case Table::kReplays: {
      internal::Replay replay;
      return replay.ParseFromString(payload) && visit_rows(replay.rows(), visit);
    }
    case Table::kChannels: {
      v1::Pointer pointer;
      if (!pointer.ParseFromString(payload)) return false;
      visit(row_name(Table::kReleases, cache::title_of(name), pointer.release()));
      return true;
    }
    case Table::kReleases: {
      ReleaseRecord release;
      return release.ParseFromString(payload) &&
             ReleaseVisitor(store, cache::title_of(name), visit).visit(release);
    }
    default: return true;
  }
}

bool has_all_it_needs(const cache::Store& store, const cache::Title& title,
                      const ReleaseRecord& release) {
  absl::flat_hash_set<cache::RowId> seen;
  std::vector<std::string> unread;
  const auto want = [&](const std::string& name) {
    if (seen.insert(cache::id_of(name)).second) unread.push_back(name);
  };
  if (!ReleaseVisitor(store, title, want).visit(release)) return false;
  while (!unread.empty()) {
    const std::vector<std::string> names = std::exchange(unread, {});
    store.prefetch(names);
    for (const std::string& name : names) {
      const cache::Found<std::string> payload = store.read_row(name);
      if (!payload || store.doubts().has(name)) return false;
      // No build makes a module's file again.
      if (cache::table_of(name) == Table::kArtifacts)
        for_each_reference(store, name, *payload, want);
    }
  }
  return true;
}

}  // namespace kiln::server
