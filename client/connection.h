// The calls of kiln.v1, with gRPC out of sight.

#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <kiln/v1/service.pb.h>

#include <array>
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace kiln::client {

enum class Method : uint8_t { kCompile, kFetch, kFindMissing };

// For any number of threads. Errors of the transport name the daemon's address.
class Connection {
 public:
  static constexpr std::chrono::milliseconds kDefaultTimeLimit{20'000};

  // Waits while the daemon is full. False once the call has failed.
  using Send = absl::FunctionRef<bool(const v1::Batch&)>;

  // `server` is unix:PATH, or one or more of HOST:PORT, and gets the environment's credentials. If
  // it is empty, the user's own daemon is used, and started if need be. A named server has
  // `time_limit` to connect. After a call fails as UNAVAILABLE, the next one connects afresh.
  static absl::StatusOr<std::unique_ptr<Connection>> open(
      const std::string& server, std::chrono::milliseconds time_limit = kDefaultTimeLimit);
  virtual ~Connection() = default;

  // Runs `produce` on another thread, and `consume` on this one. Results arrive whole, and with
  // their content checked against its digest; one that fails the check has become a miss.
  virtual absl::Status exchange(Method method, absl::FunctionRef<void(Send)> produce,
                                absl::FunctionRef<void(v1::Result)> consume) = 0;

  // The module may be of any size.
  virtual absl::StatusOr<std::string> inspect(v1::InspectRequest request) = 0;

  // The rest make any other call: the one that takes requests of that type.

  using Message = google::protobuf::Message;
  // Gives each in turn, and then null. There is at least one.
  using Requests = absl::FunctionRef<const Message*()>;
  // Sends the requests, and then runs `take` each time that `response` has been filled in. A
  // failure of `take` ends the call.
  virtual absl::Status call(Requests requests, Message& response,
                            absl::FunctionRef<absl::Status()> take) = 0;

  template <typename Response>
  absl::Status stream(const Message& request,
                      absl::FunctionRef<absl::Status(const Response&)> take) {
    Response response;
    const Message* next = &request;
    return call([&] { return std::exchange(next, nullptr); }, response,
                [&] { return take(response); });
  }

  template <typename Response>
  absl::StatusOr<std::vector<Response>> list(const Message& request) {
    std::vector<Response> responses;
    absl::Status status = stream<Response>(request, [&](const Response& response) {
      responses.push_back(response);
      return absl::OkStatus();
    });
    if (!status.ok()) return status;
    return responses;
  }

  template <typename Response>
  absl::StatusOr<Response> ask(const Message& request) {
    return ask_in_pieces<Response>(std::array{std::cref(request)});
  }
  template <typename Response>
  absl::StatusOr<Response> ask_in_pieces(const auto& pieces) {
    auto next = pieces.begin();
    const auto requests = [&] {
      return next == pieces.end() ? nullptr : &static_cast<const Message&>(*next++);
    };
    Response response;
    absl::Status status = call(requests, response, absl::OkStatus);
    if (!status.ok()) return status;
    return response;
  }
};

}  // namespace kiln::client
