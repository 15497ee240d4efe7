#include "client/batch.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <numeric>
#include <utility>

#include "cache/file.h"
#include "compiler_core/opencl_c/options.h"
#include "proto/protocol.h"

namespace kiln::client {
namespace {

// Few enough that the daemon is at work while the client still reads files.
constexpr int kItemsInMessage = 256;

enum class Payload : uint8_t { kDigest, kContent };

// Among the order's settings, of those that the input is for.
std::vector<uint32_t> positions_for(const Order& order, const Input& input) {
  std::vector<uint32_t> positions;
  for (int i = 0; i < order.batch.settings_size(); ++i) {
    const auto other = lacks_doubles(order.batch.settings(i).target())
                           ? v1::Shader::AUDIENCE_WITH_DOUBLES
                           : v1::Shader::AUDIENCE_WITHOUT_DOUBLES;
    if (input.audience != other) positions.push_back(i);
  }
  return positions;
}

// Gathers items into messages.
class ItemSender {
 public:
  ItemSender(const Order& order, Connection::Send send)
      : order_(order), message_(order.batch), send_(send) {}

  void add(v1::Item item) {
    bytes_ += item.ByteSizeLong();
    *message_.add_items() = std::move(item);
    if (bytes_ >= protocol::kPieceBytes || message_.items_size() == kItemsInMessage) flush();
  }

  // For the items that follow.
  void ask_for(const Input& input, const Variant& variant) {
    Wish wish(input.audience, variant.options.SerializeAsString(),
              variant.state.SerializeAsString());
    if (wish == wish_) return;
    flush();
    wish_ = std::move(wish);
    const std::vector<v1::CompileSettings> settings = settings_for(order_, input);
    message_.mutable_settings()->Assign(settings.begin(), settings.end());
  }

  void flush() {
    if (connected_ && !message_.items().empty()) connected_ = send_(message_);
    message_.clear_items();
    bytes_ = 0;
  }

  bool is_connected() const { return connected_; }

 private:
  // All that the message's settings were made from.
  using Wish = std::tuple<v1::Shader::Audience, std::string, std::string>;

  const Order& order_;
  std::optional<Wish> wish_;
  v1::Batch message_;
  const Connection::Send send_;
  size_t bytes_ = 0;
  bool connected_ = true;
};

// One question, about some of the inputs.
class Round {
 public:
  Round(const Order& order, std::span<const Input> inputs, Payload payload, OnInput on_input)
      : order_(order), inputs_(inputs), payload_(payload), on_input_(on_input) {}

  // Of each module that was sent as one.
  const std::vector<cache::Digest>& digests() const { return digests_; }

  // If the daemon goes, the rest is asked of whatever now answers: in a cluster, another front end.
  absl::Status run(Connection& connection, Method method, std::vector<size_t> indices) {
    if (indices.empty()) return absl::OkStatus();
    digests_.resize(inputs_.size());
    unanswered_.resize(inputs_.size());
    for (const size_t index : indices) unanswered_[index] = true;
    absl::Status status = call(connection, method, indices);
    while (absl::IsUnavailable(status)) {
      const size_t left = indices.size();
      const absl::Status again = call(connection, method, indices);
      if (absl::IsUnavailable(again) && indices.size() == left) break;
      status = again;
    }
    return status;
  }

 private:
  // Leaves the indices that are still unanswered.
  absl::Status call(Connection& connection, Method method, std::vector<size_t>& indices) {
    arriving_.clear();
    absl::Status status = connection.exchange(
        method, [&](Connection::Send send) { produce(indices, send); },
        [&](v1::Result result) { consume(std::move(result)); });
    std::erase_if(indices, [&](size_t index) { return !unanswered_[index]; });
    if (status.ok() && !indices.empty()) {
      return absl::InternalError("the daemon ended the call without answering every item");
    }
    return status;
  }

  void produce(const std::vector<size_t>& indices, Connection::Send send) {
    ItemSender sender(order_, send);
    for (const size_t index : indices) {
      if (!sender.is_connected()) return;
      if (const absl::Status status = send_input(index, sender); !status.ok())
        answer(index, fail_input(order_, inputs_[index], status));
    }
    sender.flush();
  }

  absl::Status send_input(size_t index, ItemSender& sender) {
    const Input& input = inputs_[index];
    if (!input.problem.ok()) return input.problem;
    v1::Item item;
    item.set_id(index);
    if (input.key) {
      item.set_key(input.key->bytes());
      sender.add(std::move(item));
      return absl::OkStatus();
    }

    const Variant variant = variant_for(order_, input).value();
    sender.ask_for(input, variant);
    if (payload_ == Payload::kDigest) {
      const absl::StatusOr<cache::Digest> digest = digest_of(input, variant.build_options);
      if (!digest.ok()) return digest.status();
      digests_[index] = *digest;
      item.set_module_sha256(digest->bytes());
    } else {
      const absl::StatusOr<std::string> module = load_input(input, variant.build_options);
      if (!module.ok()) return module.status();
      item.set_module(std::string(protocol::send_leading_pieces(*module, [&](std::string bytes) {
        v1::Item piece;
        piece.set_partial(true);
        piece.set_module(std::move(bytes));
        sender.add(std::move(piece));
      })));
    }
    *item.mutable_selection() = variant.selection;
    sender.add(std::move(item));
    return absl::OkStatus();
  }

  void consume(v1::Result result) {
    const size_t index = result.item();
    const bool last = result.last();
    if (index < inputs_.size() && inputs_[index].audience != v1::Shader::AUDIENCE_ALL) {
      const std::vector<uint32_t> positions = positions_for(order_, inputs_[index]);
      if (result.settings() < positions.size()) result.set_settings(positions[result.settings()]);
    }
    arriving_.push_back(std::move(result));
    if (last) answer(index, std::exchange(arriving_, {}));
  }

  void answer(size_t index, std::vector<v1::Result> results) {
    const std::lock_guard lock(mutex_);
    if (index >= unanswered_.size() || !unanswered_[index]) return;
    unanswered_[index] = false;
    on_input_(index, std::move(results));
  }

  const Order& order_;
  const std::span<const Input> inputs_;
  const Payload payload_;
  const OnInput on_input_;
  // The results so far of the item that is arriving.
  std::vector<v1::Result> arriving_;
  std::vector<cache::Digest> digests_;

  std::mutex mutex_;
  std::vector<bool> unanswered_;
};

std::vector<size_t> indices_of(std::span<const Input> inputs) {
  std::vector<size_t> indices(inputs.size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

// A large module that started last would keep one worker busy while the others stand idle.
void put_large_files_first(std::span<const Input> inputs, std::vector<size_t>& indices) {
  constexpr uintmax_t kTimesTheMean = 8;
  std::vector<uintmax_t> sizes(inputs.size());
  uintmax_t total = 0;
  for (const size_t index : indices) {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(inputs[index].path, error);
    if (!error && !inputs[index].read) total += sizes[index] = size;
  }
  const auto rank = [&](size_t index) {
    const bool is_large = sizes[index] * indices.size() > kTimesTheMean * total;
    return std::pair(is_large ? total - sizes[index] : total, index);
  };
  std::ranges::sort(indices, {}, rank);
}

}  // namespace

std::optional<Variant> variant_for(const Order& order, const Input& input) {
  Variant asked{.selection = order.selection, .build_options = order.build_options};
  if (!order.batch.settings().empty()) {
    asked.options = order.batch.settings(0).options();
    asked.state = order.batch.settings(0).state();
  }
  if (input.audience == v1::Shader::AUDIENCE_WITHOUT_DOUBLES)
    asked.build_options.append(" ").append(opencl_c::kNoDoublesOption);
  return input.variant ? overlay(*input.variant, asked) : asked;
}

std::vector<v1::CompileSettings> settings_for(const Order& order, const Input& input) {
  const Variant variant = variant_for(order, input).value();
  std::vector<v1::CompileSettings> all;
  for (const uint32_t position : positions_for(order, input)) {
    v1::CompileSettings& settings = all.emplace_back(order.batch.settings(position));
    *settings.mutable_options() = variant.options;
    *settings.mutable_state() = variant.state;
  }
  return all;
}

std::vector<v1::Result> fail_input(const Order& order, const Input& input,
                                   const absl::Status& failure) {
  const std::vector<uint32_t> positions = positions_for(order, input);
  std::vector<v1::Result> results = protocol::fail_for_each_settings(positions.size(), failure);
  for (size_t i = 0; i < positions.size(); ++i) results[i].set_settings(positions[i]);
  return results;
}

absl::Status compile_inputs(Connection& connection, const Order& order,
                            std::span<const Input> inputs, OnInput on_input) {
  std::vector<size_t> missing;
  const auto keep_misses = [&](size_t index, std::vector<v1::Result> results) {
    if (std::ranges::count(results, v1::OUTCOME_MISSING, &v1::Result::outcome) != 0) {
      missing.push_back(index);
    } else {
      on_input(index, std::move(results));
    }
  };
  const auto ask = [&](Payload payload, OnInput on_answer, const std::vector<size_t>& indices) {
    return Round(order, inputs, payload, on_answer).run(connection, Method::kCompile, indices);
  };
  Round first(order, inputs, Payload::kDigest, keep_misses);
  absl::Status status = first.run(connection, Method::kCompile, indices_of(inputs));

  // A module is uploaded for one of its variants, and the others then find it stored.
  std::set<cache::Digest> uploaded;
  std::vector<size_t> uploads;
  std::vector<size_t> others;
  for (const size_t index : std::exchange(missing, {})) {
    (uploaded.insert(first.digests()[index]).second ? uploads : others).push_back(index);
  }
  put_large_files_first(inputs, uploads);
  if (status.ok()) status = ask(Payload::kContent, on_input, uploads);
  if (status.ok()) status = ask(Payload::kDigest, keep_misses, others);
  if (status.ok()) status = ask(Payload::kContent, on_input, missing);
  return status;
}

absl::Status fetch_inputs(Connection& connection, const Order& order, std::span<const Input> inputs,
                          OnInput on_input) {
  return Round(order, inputs, Payload::kDigest, on_input)
      .run(connection, Method::kFetch, indices_of(inputs));
}

absl::StatusOr<std::vector<v1::Result>> compile_input(Connection& connection, const Order& order,
                                                      const Input& input) {
  std::vector<v1::Result> results;
  absl::Status status =
      compile_inputs(connection, order, {&input, 1},
                     [&](size_t, std::vector<v1::Result> all) { results = std::move(all); });
  if (!status.ok()) return status;
  return results;
}

absl::StatusOr<v1::Result> obtain_shader(Connection& connection, const ShaderOrder& shader,
                                         absl::FunctionRef<void(const std::string&)> on_log) {
  Order order{.selection = shader.selection, .build_options = shader.build_options};
  order.batch.set_title(shader.title);
  order.batch.set_priority(v1::PRIORITY_WAITING);
  order.batch.set_want_binary(true);
  *order.batch.add_settings() = shader.settings;

  auto results = compile_input(connection, order, {.path = shader.path});
  if (!results.ok()) return results.status();
  on_log(results->front().log());
  if (results->size() > 1) {
    return absl::InvalidArgumentError(
        absl::StrCat(shader.path, ": choose one of the module's entry points: ",
                     absl::StrJoin(*results, ", ", [](std::string* out, const v1::Result& result) {
                       *out += protocol::describe_entry_point(result.entry(), result.stage());
                     })));
  }
  v1::Result& result = results->front();
  if (result.has_artifact()) return std::move(result);
  return cache::about(shader.path, protocol::has_succeeded(result)
                                       ? absl::InvalidArgumentError("the program has no kernel")
                                       : protocol::status_of(result));
}

}  // namespace kiln::client
