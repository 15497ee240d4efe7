// The target for requests: a daemon in this process, with its real worker, called through its own
// socket and its HTTP port on loopback. Manifests and configuration files are read, and never acted
// on.
//
// A part that is named for a method is a call of it. There and in a path, $shader stands for a
// small module, $digest for its digest, and any other $NAME for what the field NAME last held in an
// answer.

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>
#include <httplib.h>
#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <iostream>
#include <sstream>

#include "client/farm/manifest.h"
#include "proto/protocol.h"
#include "server/config.h"
#include "tests/fuzz/target.h"
#include "tests/support/daemon.h"

namespace kiln::fuzz {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

// A fresh daemon keeps the store small, so that listing and collecting it stay quick.
constexpr int kInputsOfDaemon = 150;

// Calls `visit(field, text)` for each string in the message, and keeps what it makes of it.
void for_each_string(pb::Message& message, const auto& visit) {
  const pb::Reflection& access = *message.GetReflection();
  std::vector<const Field*> fields;
  access.ListFields(message, &fields);
  for (const Field* const field : fields) {
    const bool is_list = field->is_repeated();
    for (int i = 0; i < (is_list ? access.FieldSize(message, field) : 1); ++i) {
      if (field->cpp_type() == Field::CPPTYPE_MESSAGE) {
        for_each_string(is_list ? *access.MutableRepeatedMessage(&message, field, i)
                                : *access.MutableMessage(&message, field),
                        visit);
      } else if (field->cpp_type() == Field::CPPTYPE_STRING && is_list) {
        access.SetRepeatedString(&message, field, i,
                                 visit(*field, access.GetRepeatedString(message, field, i)));
      } else if (field->cpp_type() == Field::CPPTYPE_STRING) {
        access.SetString(&message, field, visit(*field, access.GetString(message, field)));
      }
    }
  }
}

std::string printable(std::string text) {
  std::erase_if(text, [](char c) { return !absl::ascii_isprint(c); });
  return text;
}

class Site {
 public:
  Site() {
    std::signal(SIGPIPE, SIG_IGN);
    const auto log = std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(16);
    spdlog::set_default_logger(std::make_shared<spdlog::logger>("kilnd", log));
    const auto socket = protocol::Address::parse("unix:" + (folder_ / "socket").string()).value();
    daemon_ =
        required(server::Daemon::start({.data_dir = folder_ / "data",
                                        .listen = socket,
                                        .http = protocol::Address::parse("127.0.0.1:0").value(),
                                        .workers = 1,
                                        .max_bytes = uint64_t{1} << 30,
                                        .worker = {test::built_program("kiln-worker")}}),
                 "the daemon starts");
    channel_ = grpc::CreateChannel(socket.uri(), grpc::InsecureChannelCredentials());
    for (const std::string& line : log->last_formatted()) {
      if (line.find("serving HTTP") != line.npos)
        port_ = std::stoi(line.substr(line.rfind(':') + 1));
    }
    require(port_ != 0, "the daemon names its port");
  }

  Reach run(const std::vector<Part>& parts) {
    Reach reach = Reach::kRefused;
    token_.clear();
    for (size_t at = 0; at < parts.size(); ++at) {
      const Part& part = parts[at];
      const auto* const method = pb::DescriptorPool::generated_pool()->FindMethodByName(part.name);
      // Neighbours go in one stream.
      const size_t first = at;
      while (method != nullptr && method->client_streaming() && at + 1 < parts.size() &&
             parts[at + 1].name == part.name) {
        ++at;
      }
      if (method != nullptr ? call(*method, {&part, at - first + 1}) : follow(part))
        reach = Reach::kAccepted;
    }
    return reach;
  }

 private:
  bool follow(const Part& part) {
    if (part.name == "get") return get(part.content);
    if (part.name == "manifest")
      return is_accepted(client::Manifest::read(folder_.write("kiln.toml", part.content)).status());
    if (part.name == "config") return check_config(folder_.write("kilnd.toml", part.content));
    if (part.name == "token") token_ = "Bearer " + printable(fill_in(part.content));
    return false;
  }

  static bool check_config(std::string path) {
    std::string words[] = {"kilnd", "--check-config", "--config"};
    std::array arguments = {words[0].data(), words[1].data(), words[2].data(), path.data()};
    const std::ostringstream complaint;
    std::streambuf* const errors = std::cerr.rdbuf(complaint.rdbuf());
    const auto read = server::read_config(arguments.size(), arguments.data());
    std::cerr.rdbuf(errors);
    const bool is_sound = std::get<server::EarlyExit>(read) == server::EarlyExit::kSuccess;
    require(is_sound == complaint.str().empty(), "a bad configuration is explained");
    return is_sound;
  }

  // What follows a space damages the value.
  std::string fill_in(const std::string& text) {
    const std::string word = text.substr(0, text.find(' '));
    if (!known_.contains(word)) return text;
    return word == text ? known_[word] : damaged(known_[word], text);
  }

  bool get(const std::string& path) {
    std::map<std::string, std::string> digits;
    for (const auto& [word, value] : known_) {
      if (value.size() == cache::Digest::kSize) digits[word] = absl::BytesToHexString(value);
    }
    httplib::Headers headers;
    if (!token_.empty()) headers.emplace("Authorization", token_);
    const httplib::Result answer =
        httplib::Client("127.0.0.1", port_)
            .Get("/" + printable(absl::StrReplaceAll(path, digits)), headers);
    // On a busy machine, the daemon may tire of waiting for the request.
    if (!answer) return false;
    require(answer->status != 500, "HTTP 500: " + answer->body);
    return answer->status == 200;
  }

  bool call(const pb::MethodDescriptor& method, std::span<const Part> parts) {
    using grpc::internal::RpcMethod;
    grpc::ClientContext context;
    if (!token_.empty()) context.AddMetadata("authorization", token_);
    const std::string path = absl::StrCat("/", method.service()->full_name(), "/", method.name());
    const std::unique_ptr<grpc::ClientReaderWriter<pb::Message, pb::Message>> stream(
        grpc::internal::ClientReaderWriterFactory<pb::Message, pb::Message>::Create(
            channel_.get(), RpcMethod(path.c_str(), RpcMethod::BIDI_STREAMING), &context));
    for (const Part& part : parts) {
      const std::unique_ptr<pb::Message> request = message_of(part);
      if (!request) continue;
      for_each_string(*request, [&](const Field& field, const std::string& text) {
        const std::string value = fill_in(text);
        return field.type() == Field::TYPE_STRING && !protocol::is_utf8(value)
                   ? absl::CHexEscape(value)
                   : value;
      });
      stream->Write(*request);
    }
    stream->WritesDone();

    const std::unique_ptr<pb::Message> answer(
        pb::MessageFactory::generated_factory()->GetPrototype(method.output_type())->New());
    std::string failure;
    while (stream->Read(answer.get())) {
      for_each_string(*answer, [&](const Field& field, const std::string& text) {
        return known_[absl::StrCat("$", field.name())] = text;
      });
      const auto* const results = dynamic_cast<const v1::Results*>(answer.get());
      for (const v1::Result& result :
           (results ? *results : v1::Results::default_instance()).results()) {
        if (absl::IsInternal(protocol::status_of(result))) failure = result.message();
      }
    }
    const grpc::Status status = stream->Finish();
    require(failure.empty(), "a result is an error: " + failure);
    require(status.error_code() != grpc::INTERNAL && status.error_code() != grpc::UNKNOWN,
            absl::StrCat(path, " ends in an error: ", status.error_message()));
    return status.ok();
  }

  static std::map<std::string, std::string> name_modules() {
    const std::string module = test::read_file(KILN_SOURCE_DIR "/tests/formats/1/shader.spvasm");
    return {{"$shader", module}, {"$digest", cache::Digest::of(module).bytes()}};
  }

  const test::TempDir folder_;
  std::unique_ptr<server::Daemon> daemon_;
  std::shared_ptr<grpc::Channel> channel_;
  int port_ = 0;
  std::string token_;
  std::map<std::string, std::string> known_ = name_modules();
};

Seeds request_seeds(Samples) { return written_seeds("requests"); }

std::optional<Site> site;

Reach check_requests(const std::string& input) {
  static int inputs = 0;
  if (inputs++ % kInputsOfDaemon == 0) {
    site.emplace();
    const std::string first = request_seeds({}).front();
    require(site->run(split_parts(first)) == Reach::kAccepted, "the first seed fills the store");
  }
  return site->run(split_parts(input));
}

}  // namespace

const Target kRequests{"requests", request_seeds, mutate_parts, check_requests,
                       [] { site.reset(); }};

}  // namespace kiln::fuzz
