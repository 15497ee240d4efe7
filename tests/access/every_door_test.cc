// Tries every RPC and every HTTP route as every kind of caller. A door that doors.h lacks fails it.

#include <absl/strings/str_replace.h>
#include <google/protobuf/empty.pb.h>
#include <google/protobuf/text_format.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>
#include <kiln/v1/access.pb.h>
#include <kiln/v1/admin.pb.h>
#include <kiln/v1/devices.pb.h>
#include <kiln/v1/explain.pb.h>
#include <kiln/v1/mesa.pb.h>

#include <set>

#include "cache/digest.h"
#include "client/access/front_ends.h"
#include "proto/role.h"
#include "proto/token.h"
#include "server/ops/routes.h"
#include "tests/access/doors.h"
#include "tests/access/secured.h"
#include "tests/support/checked.h"

namespace kiln::test {
namespace {

namespace pb = google::protobuf;
using absl::StatusCode;

const pb::ServiceDescriptor* find_service(const std::string& name) {
  // Links the services' descriptions in.
  v1::Token::descriptor();
  v1::Removal::descriptor();
  v1::Usage::descriptor();
  v1::WhyRequest::descriptor();
  v1::Registration::descriptor();
  return pb::DescriptorPool::generated_pool()->FindServiceByName(name);
}

const pb::Descriptor& request_type_of(const std::string& method) {
  const size_t slash = method.find('/');
  return *find_service("kiln.v1." + method.substr(0, slash))
              ->FindMethodByName(method.substr(slash + 1))
              ->input_type();
}

std::unique_ptr<pb::Message> parse_request(const std::string& method, const std::string& text) {
  std::unique_ptr<pb::Message> request(
      pb::MessageFactory::generated_factory()->GetPrototype(&request_type_of(method))->New());
  EXPECT_TRUE(pb::TextFormat::ParseFromString(text, request.get())) << text;
  return request;
}

int count_title_fields(const pb::Descriptor& type) {
  int count = 0;
  for (int i = 0; i < type.field_count(); ++i) {
    const pb::Descriptor* const inner = type.field(i)->message_type();
    count += type.field(i)->name() == "title" ? 1 : 0;
    if (inner != nullptr && inner != &type) count += count_title_fields(*inner);
  }
  return count;
}

// A call of any kind. Its answers are left unparsed.
class RawCall {
 public:
  RawCall(client::FrontEnds& client, std::string path)
      : client_(client), path_(std::move(path)), route_(client.begin(context_)) {
    using grpc::internal::RpcMethod;
    stream_.reset(grpc::internal::ClientReaderWriterFactory<pb::Message, pb::Empty>::Create(
        route_.channel.get(), RpcMethod(path_.c_str(), RpcMethod::BIDI_STREAMING), &context_));
  }

  void send(const pb::Message& request) { stream_->Write(request); }
  bool receive() {
    pb::Empty answer;
    if (!stream_->Read(&answer)) return false;
    answers.push_back(std::move(answer));
    return true;
  }
  absl::Status finish() {
    stream_->WritesDone();
    while (receive()) continue;
    return client_.end(route_, stream_->Finish());
  }

  std::vector<pb::Empty> answers;

 private:
  client::FrontEnds& client_;
  const std::string path_;
  grpc::ClientContext context_;
  const client::FrontEnds::Route route_;
  std::unique_ptr<grpc::ClientReaderWriter<pb::Message, pb::Empty>> stream_;
};

struct Party {
  std::string name;
  std::string secret;
  // Unspecified for one who has no valid token.
  v1::Role role = v1::ROLE_UNSPECIFIED;
  Scope scope = kTheirs;
};

class EveryDoor : public Secured {
 protected:
  std::vector<Party> make_parties() const {
    EXPECT_THAT(
        as("admin", {"token", "revoke", enrol("revoked", {"--role=admin", "--all-titles"})}),
        succeeds());
    std::vector<Party> parties = {{"no token"},
                                  {"a malformed token", "kiln_1"},
                                  {"an unknown token", protocol::make_secret()},
                                  {"a revoked token", secret_of("revoked")}};
    const std::map<Scope, std::string> scopes = {
        {kTheirs, "--for=theirs"}, {kOurs, "--for=ours"}, {kAll, "--all-titles"}};
    for (const v1::Role role : {ROLE_READ, ROLE_DEVICE, ROLE_SUBMIT, ROLE_ADMIN}) {
      for (const auto& [scope, flag] : scopes) {
        const std::string name = protocol::name_of(role) + flag;
        enrol(name, {"--role", protocol::name_of(role), flag});
        parties.push_back({name, secret_of(name), role, scope});
      }
    }
    return parties;
  }

  client::FrontEnds connect(const std::string& address, const std::string& secret) const {
    return client::FrontEnds(
        {.addresses = {checked(protocol::Address::parse(address))},
         .credentials = {.token = secret, .authorities = read_file(folder_of("admin") / "ca.crt")},
         .time_limit = std::chrono::minutes(1)});
  }

  // As the daemon's own reflection service lists them.
  std::set<std::string> list_served() const {
    constexpr int kListServices = 7;
    pb::Empty request;
    pb::Empty::GetReflection()->MutableUnknownFields(&request)->AddLengthDelimited(kListServices,
                                                                                   "");
    client::FrontEnds client = connect(daemon->address(), "");
    RawCall call(client, "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo");
    call.send(request);
    check(call.finish());

    const pb::UnknownFieldSet& answer =
        pb::Empty::GetReflection()->GetUnknownFields(call.answers.at(0));
    pb::UnknownFieldSet list;
    list.ParseFromString(answer.field(answer.field_count() - 1).length_delimited());
    std::set<std::string> names;
    for (int i = 0; i < list.field_count(); ++i) {
      pb::UnknownFieldSet service;
      service.ParseFromString(list.field(i).length_delimited());
      names.insert(service.field(0).length_delimited());
    }
    return names;
  }

  static absl::Status send_all(client::FrontEnds& client, const std::string& method,
                               const std::vector<std::string>& requests) {
    RawCall call(client, "/kiln.v1." + method);
    for (const std::string& text : requests) call.send(*parse_request(method, text));
    return call.finish();
  }
};

TEST_F(EveryDoor, TheTablesHaveAllThatIsServed) {
  std::set<std::string> served;
  for (const std::string& name : list_served()) {
    // These two tell of nothing but the daemon's health and its published API.
    if (name.starts_with("grpc.health.") || name.starts_with("grpc.reflection.")) continue;
    const pb::ServiceDescriptor* const service = find_service(name);
    ASSERT_NE(service, nullptr) << name;
    for (int i = 0; i < service->method_count(); ++i) {
      served.insert(service->name() + "/" + service->method(i)->name());
    }
  }
  std::set<std::string> listed;
  for (const Rpc& rpc : list_rpcs()) {
    listed.insert(rpc.method);
    // A rule checks one title, so a request must have no second.
    const int titles = count_title_fields(request_type_of(rpc.method));
    EXPECT_LE(titles, rpc.request.find("title: ") == std::string::npos ? 0 : 1) << rpc.method;
  }
  EXPECT_EQ(served, listed);

  EXPECT_EQ(ops::kRoutes.size(), list_routes().size());
  for (const ops::Route& route : ops::kRoutes) {
    EXPECT_TRUE(list_routes().contains(std::string(route.path))) << route.path;
  }
}

TEST_F(EveryDoor, EachRpcLetsInOnlyItsRoleAndTitle) {
  for (const Party& party : make_parties()) {
    client::FrontEnds port = connect(daemon->address(), party.secret);
    client::FrontEnds socket = connect(owners_socket(), party.secret);
    for (const Rpc& rpc : list_rpcs()) {
      for (client::FrontEnds* const door : {&port, &socket}) {
        SCOPED_TRACE(absl::StrCat(rpc.method, " {", rpc.request, "} with ", party.name,
                                  door == &port ? " on the port" : " on admin.sock"));
        RawCall call(*door, "/kiln.v1." + rpc.method);
        call.send(*parse_request(rpc.method, rpc.request));
        const absl::Status status = call.finish();

        const bool is_owner = door == &socket && party.secret.empty();
        if (is_owner || (party.role >= rpc.role && party.scope >= rpc.scope &&
                         (door == &socket || !rpc.needs_socket))) {
          // Most of the requests are too bare to succeed.
          EXPECT_THAT(status.code(), testing::AnyOf(StatusCode::kOk, StatusCode::kInvalidArgument,
                                                    StatusCode::kNotFound, StatusCode::kDataLoss))
              << status;
          continue;
        }
        EXPECT_EQ(status.code(), party.role == v1::ROLE_UNSPECIFIED ? StatusCode::kUnauthenticated
                                                                    : StatusCode::kPermissionDenied)
            << status;
        EXPECT_THAT(call.answers, testing::IsEmpty());
      }
    }
  }
}

TEST_F(EveryDoor, EachRouteLetsInOnlyItsTitle) {
  for (const Party& party : make_parties()) {
    // No route asks for more than the least role.
    if (party.role == ROLE_DEVICE || party.role == ROLE_SUBMIT) continue;
    for (const auto& [path, scope] : list_routes()) {
      SCOPED_TRACE(path + " with " + party.name);
      const int status = get(path + "?title=ours", party.secret).status;
      if (scope && party.role == v1::ROLE_UNSPECIFIED) {
        EXPECT_EQ(status, 401);
      } else if (scope && party.scope < *scope) {
        EXPECT_EQ(status, 403);
      } else {
        EXPECT_THAT(status, testing::AnyOf(200, 400, 404));
      }
    }
  }
}

TEST_F(EveryDoor, NoTitleMeansTheDefaultOne) {
  enrol("ours", {"--role=admin", "--for=ours"});
  client::FrontEnds client = connect(daemon->address(), secret_of("ours"));
  for (const Rpc& rpc : list_rpcs()) {
    if (rpc.scope != kOurs) continue;
    const std::string bare = absl::StrReplaceAll(rpc.request, {{"ours", ""}});
    EXPECT_EQ(send_all(client, rpc.method, {bare}).code(), StatusCode::kPermissionDenied)
        << rpc.method;
  }
  for (const auto& [path, scope] : list_routes()) {
    if (scope == kOurs) EXPECT_THAT(get(path, secret_of("ours")).status, testing::AnyOf(400, 403));
  }
}

TEST_F(EveryDoor, AStreamCannotChangeItsTitle) {
  enrol("ours", {"--role=submit", "--for=ours"});
  client::FrontEnds client = connect(daemon->address(), secret_of("ours"));
  const std::string theirs = "title: 'theirs'";
  const std::string publish =
      "title: 'ours' release: '1' targets { name: 'mali-g610' } "
      "allow_failures: true shaders { label: 'a' }";
  const std::vector<std::pair<std::string, std::vector<std::string>>> streams = {
      {"Kiln/Compile", {kTitle, theirs}},
      {"Kiln/Compile", {kTitle, ""}},
      {"Kiln/Fetch", {kTitle, theirs}},
      {"Kiln/FindMissing", {kTitle, theirs}},
      {"Explain/Why", {kTitle, theirs}},
      {"Explain/Why", {kTitle, ""}},
      {"Explain/Why", {}},
      {"Releases/Publish", {publish, theirs}},
      {"Releases/Publish", {"", kTitle}},
      {"Releases/Publish", {}},
      {"Mesa/Upload", {kTitle, theirs}},
      {"Mesa/Upload", {"", kTitle}},
      {"Mesa/Upload", {}},
  };
  for (const auto& [method, requests] : streams) {
    EXPECT_EQ(send_all(client, method, requests).code(), StatusCode::kPermissionDenied)
        << method << testing::PrintToString(requests);
  }
  // Pieces leave the title out.
  EXPECT_EQ(send_all(client, "Explain/Why", {"", kTitle}).code(), StatusCode::kInvalidArgument);
  EXPECT_NE(send_all(client, "Releases/Publish", {publish, ""}).code(),
            StatusCode::kPermissionDenied);
  EXPECT_EQ(send_all(client, "Kiln/Compile", {}), absl::OkStatus());
}

TEST_F(EveryDoor, ARefusedStreamPublishesNothing) {
  enrol("ours", {"--role=submit", "--for=ours"});
  const std::string module = shader(1);
  ASSERT_THAT(as("ours", {"--title=ours", "compile", module, "--target", kTarget}), succeeds());
  const std::string first = absl::StrCat(
      "title: 'ours' release: '1' targets { name: 'mali-g610' } shaders { module_sha256: '",
      absl::CEscape(cache::Digest::of(read_file(module)).bytes()), "' }");
  client::FrontEnds client = connect(daemon->address(), secret_of("ours"));

  EXPECT_FALSE(send_all(client, "Releases/Publish", {first, "title: 'theirs'"}).ok());
  EXPECT_EQ(as("ours", {"--title=ours", "releases", "--json"}).out, "");
  EXPECT_EQ(send_all(client, "Releases/Publish", {first}), absl::OkStatus());
  EXPECT_NE(as("ours", {"--title=ours", "releases", "--json"}).out, "");
}

TEST_F(EveryDoor, AnotherTitlesDigestIsAsUnknownAsAnyOther) {
  enrol("ours", {"--role=submit", "--for=ours"});
  client::FrontEnds client = connect(daemon->address(), secret_of("ours"));
  const std::string module = shader(1);
  const std::vector<std::pair<std::string, std::string>> requests = {
      {"Kiln/Compile", "title: 'ours' settings { TARGET } items { module_sha256: DIGEST }"},
      {"Kiln/FindMissing", "title: 'ours' settings { TARGET } items { module_sha256: DIGEST }"},
      {"Explain/Why", "title: 'ours' settings { TARGET } module_sha256: DIGEST"},
      {"Devices/Obtain",
       "usage { title: 'ours' TARGET } wanted { settings { TARGET } module_sha256: DIGEST }"},
      {"Mesa/Offer", "title: 'ours' modules: DIGEST"},
      {"Releases/Publish",
       "title: 'ours' release: '1' targets { name: 'mali-g610' } "
       "shaders { module_sha256: DIGEST }"},
  };
  const std::string digest = absl::CEscape(cache::Digest::of(read_file(module)).bytes());
  const auto ask_all = [&] {
    std::map<std::string, std::string> seen;
    for (const auto& [method, text] : requests) {
      RawCall call(client, "/kiln.v1." + method);
      call.send(*parse_request(
          method, absl::StrReplaceAll(text, {{"TARGET", "target { name: 'mali-g610' }"},
                                             {"DIGEST", "'" + digest + "'"}})));
      const absl::Status status = call.finish();
      EXPECT_TRUE(status.ok() || absl::IsNotFound(status)) << method << status;
      seen[method] = status.ToString();
      for (const pb::Empty& answer : call.answers) seen[method] += answer.SerializeAsString();
    }
    return seen;
  };
  const auto before = ask_all();
  const Arguments compile = {"compile", module, "--target", kTarget};
  ASSERT_THAT(as("admin", compile + Arguments{"--title=theirs"}), succeeds());
  EXPECT_EQ(ask_all(), before);

  // Each of them does tell a title of its own module.
  ASSERT_THAT(as("admin", compile + Arguments{"--title=ours"}), succeeds());
  for (const auto& [method, answer] : ask_all()) EXPECT_NE(answer, before.at(method)) << method;
}

TEST_F(EveryDoor, ARevocationEndsAnOpenStream) {
  const std::string id = enrol("ours", {"--role=read", "--for=ours"});
  client::FrontEnds client = connect(daemon->address(), secret_of("ours"));
  const auto batch = parse_request("Kiln/Fetch", "title: 'ours' items { key: 'k' }");
  RawCall call(client, "/kiln.v1.Kiln/Fetch");
  call.send(*batch);
  ASSERT_TRUE(call.receive());

  ASSERT_THAT(as("admin", {"token", "revoke", id}), succeeds());
  call.send(*batch);
  EXPECT_EQ(call.finish().code(), StatusCode::kUnauthenticated);
  EXPECT_EQ(call.answers.size(), 1);
}

}  // namespace
}  // namespace kiln::test
