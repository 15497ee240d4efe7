// Spreads a long list over the messages of one call.

#pragma once

#include <vector>

#include "proto/protocol.h"

namespace kiln::client {

template <typename Request>
class Pieces {
 public:
  explicit Pieces(Request first) { messages_.push_back(std::move(first)); }

  // The message to add the item to.
  Request& with_room_for(const google::protobuf::MessageLite& item) {
    if (bytes_ >= protocol::kPieceBytes) {
      messages_.emplace_back();
      bytes_ = 0;
    }
    bytes_ += item.ByteSizeLong();
    return messages_.back();
  }

  const std::vector<Request>& all() const { return messages_; }

 private:
  std::vector<Request> messages_;
  size_t bytes_ = 0;
};

}  // namespace kiln::client
