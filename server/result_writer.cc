#include "server/result_writer.h"

#include <array>
#include <utility>

#include "proto/protocol.h"

namespace kiln::server {
namespace {

v1::Result piece_of(const v1::Result& result) {
  v1::Result piece;
  piece.set_item(result.item());
  piece.set_partial(true);
  return piece;
}

}  // namespace

void ResultWriter::add(const BatchHeader& batch, uint64_t item, Results results) {
  const std::lock_guard lock(mutex_);
  for (v1::Result& result : results) {
    result.set_item(item);
    result.set_last(&result == &results.back());
    send_module_ahead(result);
    if (result.has_artifact()) add_content(batch, result);
    if (is_open(result) && result.message().empty()) result.set_message("the result is not stored");
    ++counts_[result.outcome()];
    events_.answered(batch, result);
    append(std::move(result));
  }
}

void ResultWriter::add_content(const BatchHeader& batch, v1::Result& result) {
  const std::array parts = {std::pair(batch.want_binary, &v1::Artifact::mutable_binary),
                            std::pair(batch.want_ir, &v1::Artifact::mutable_ir)};
  for (const auto& [wanted, part] : parts) {
    if (!wanted) continue;
    v1::Blob& blob = *(result.mutable_artifact()->*part)();
    if (!blob.content().empty()) continue;
    const cache::Found<std::string> content = store_.serve_blob(blob.sha256());
    if (!content) {
      protocol::set_failure(result,
                            content.failure(absl::NotFoundError("the stored result is damaged")));
      return;
    }
    const std::string_view last = protocol::send_leading_pieces(*content, [&](std::string bytes) {
      v1::Result piece = piece_of(result);
      (piece.mutable_artifact()->*part)()->set_content(std::move(bytes));
      append(std::move(piece));
    });
    blob.set_content(std::string(last));
  }
}

// All of a large one, as the result may also carry a piece of each blob.
void ResultWriter::send_module_ahead(v1::Result& result) {
  if (result.module().size() < protocol::kPieceBytes / 4) return;
  const std::string module = std::exchange(*result.mutable_module(), {});
  const auto send = [&](std::string bytes) {
    v1::Result piece = piece_of(result);
    piece.set_module(std::move(bytes));
    append(std::move(piece));
  };
  send(std::string(protocol::send_leading_pieces(module, send)));
}

void ResultWriter::append(v1::Result result) {
  pending_bytes_ += result.ByteSizeLong();
  *pending_.add_results() = std::move(result);
  if (pending_bytes_ >= protocol::kPieceBytes) write_pending();
}

void ResultWriter::flush() {
  const std::lock_guard lock(mutex_);
  if (!pending_.results().empty()) write_pending();
}

void ResultWriter::write_pending() {
  write_(pending_);
  pending_.Clear();
  pending_bytes_ = 0;
}

}  // namespace kiln::server
