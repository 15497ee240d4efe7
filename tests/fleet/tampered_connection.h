// A link to a daemon that shows each request and response to a function, which may change it.

#pragma once

#include "client/connection.h"

namespace kiln::test {

class TamperedConnection : public client::Connection {
 public:
  // Its failure for a response cuts the link after that.
  using Tamper = std::function<absl::Status(Message&)>;

  TamperedConnection(const std::string& server, Tamper tamper)
      : real_(open(server).value()), tamper_(std::move(tamper)) {}

  absl::Status call(Requests requests, Message& response,
                    absl::FunctionRef<absl::Status()> take) override {
    std::unique_ptr<Message> copy;
    const auto next = [&]() -> const Message* {
      const Message* const request = requests();
      if (request == nullptr) return nullptr;
      copy.reset(request->New());
      copy->CopyFrom(*request);
      tamper_(*copy).IgnoreError();
      return copy.get();
    };
    return real_->call(next, response, [&] {
      absl::Status status = tamper_(response);
      status.Update(take());
      return status;
    });
  }
  absl::Status exchange(client::Method method, absl::FunctionRef<void(Send)> produce,
                        absl::FunctionRef<void(v1::Result)> consume) override {
    return real_->exchange(method, produce, consume);
  }
  absl::StatusOr<std::string> inspect(v1::InspectRequest request) override {
    return real_->inspect(std::move(request));
  }

 private:
  const std::unique_ptr<Connection> real_;
  const Tamper tamper_;
};

}  // namespace kiln::test
