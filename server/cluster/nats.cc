#include "server/cluster/nats.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nats/nats.h>

#include <array>
#include <span>

#include "cache/file.h"
#include "cache/owned.h"
#include "proto/outage.h"
#include "server/cluster/nats_settings.h"
#include "server/cluster/objects.h"

namespace kiln::server {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr int64_t kAttemptMillis = 2000;
// An election starts up to nine seconds after the leader falls silent, and may need a second round.
constexpr auto kPatience = 25s;
// With no connection to any server, there is no election to wait for.
constexpr auto kPatienceAlone = 3s;
// A consumer of a build or a node that has gone.
constexpr auto kUnusedConsumerAge = 10min;

using cache::Owned;
using OwnedMessage = Owned<natsMsg, natsMsg_Destroy>;
using OwnedInfo = Owned<jsStreamInfo, jsStreamInfo_Destroy>;

int64_t nanoseconds(Nats::Seconds time) {
  return std::chrono::duration_cast<std::chrono::nanoseconds>(time).count();
}

std::string_view data_of(const natsMsg* message) {
  const auto size = static_cast<size_t>(natsMsg_GetDataLength(message));
  return size == 0 ? std::string_view() : std::string_view(natsMsg_GetData(message), size);
}

}  // namespace

struct Nats::Handles {
  Owned<natsConnection, natsConnection_Destroy> connection;
  Owned<jsCtx, jsCtx_Destroy> jetstream;
};

struct Nats::Attempt {
  bool may_pass() const {
    return code == 0 ? status != NATS_MAX_PAYLOAD && status != NATS_INVALID_ARG &&
                           status != NATS_INVALID_SUBJECT
                     : code == JSClusterNotAvailErr || code == JSClusterNotLeaderErr ||
                           code == JSClusterNotActiveErr || code == JSClusterNoPeersErr ||
                           code == JSClusterNotAssignedErr || code == JSClusterIncompleteErr;
  }

  natsStatus status = NATS_OK;
  jsErrCode code{};
  int count = 0;
};

Nats::Nats(const ClusterOptions& options)
    : node_(random_name()),
      // NATS can then be told to keep workers from reading the answers to front ends.
      inbox_prefix_(absl::StrCat(
          options.name, options.role == ClusterOptions::Role::kWorker ? ".worker" : ".front")),
      replicas_(options.nats_replicas),
      handles_(std::make_unique<Handles>()) {}

Nats::~Nats() {
  // Sends the last acknowledgements.
  if (handles_->connection && check().ok()) {
    natsConnection_FlushTimeout(handles_->connection.get(), kAttemptMillis);
  }
}

absl::StatusOr<std::unique_ptr<Nats>> Nats::connect(const ClusterOptions& options) {
  std::unique_ptr<Nats> nats(new Nats(options));
  const absl::StatusOr<NatsSettings> settings = make_nats_settings(options);
  if (!settings.ok()) return settings.status();
  natsOptions* const made = settings->get();
  natsOptions_SetName(made, ("kilnd " + nats->node_).c_str());
  natsOptions_SetCustomInboxPrefix(made, nats->inbox_prefix_.c_str());
  natsOptions_SetSendAsap(made, true);

  natsConnection* connection = nullptr;
  natsStatus status = natsConnection_Connect(&connection, made);
  nats->handles_->connection.reset(connection);
  jsOptions patience;
  jsOptions_Init(&patience);
  patience.Wait = kAttemptMillis;
  jsCtx* jetstream = nullptr;
  if (status == NATS_OK) status = natsConnection_JetStream(&jetstream, connection, &patience);
  nats->handles_->jetstream.reset(jetstream);
  if (status == NATS_OK) return nats;
  return absl::UnavailableError(absl::StrCat("cannot connect to NATS at ",
                                             absl::StrJoin(options.nats_servers, ", "), ": ",
                                             describe_failure(status)));
}

absl::Status Nats::check() const {
  if (natsConnection_Status(handles_->connection.get()) == NATS_CONN_STATUS_CONNECTED) {
    return absl::OkStatus();
  }
  return protocol::outage("NATS is unavailable (no server can be reached)");
}

std::string Nats::make_name() { return absl::StrCat(node_, "-", ++names_made_); }

absl::Status Nats::persist(Attempt& attempt, absl::FunctionRef<void()> call) {
  if (absl::Status status = breaker_.check(); !status.ok()) return status;
  const Clock::time_point start = Clock::now();
  for (Clock::time_point connected = start;; std::this_thread::sleep_for(100ms)) {
    absl::Status failure = check();
    if (failure.ok()) {
      attempt = {.count = attempt.count + 1};
      call();
      if (attempt.status == NATS_OK) return absl::OkStatus();
      // The server's only answer to a forbidden request is to the connection.
      if (const char* refusal = nullptr;
          attempt.status == NATS_TIMEOUT &&
          natsConnection_GetLastError(handles_->connection.get(), &refusal) == NATS_NOT_PERMITTED) {
        return absl::FailedPreconditionError(absl::StrCat("NATS refuses this node: ", refusal));
      }
      failure = protocol::outage(absl::StrCat("NATS is unavailable (",
                                              attempt.status == NATS_NO_RESPONDERS
                                                  ? "JetStream is off, or has no leader"
                                                  : describe_failure(attempt.status),
                                              ")"));
      if (attempt.status == NATS_NOT_FOUND || !attempt.may_pass()) return failure;
      connected = Clock::now();
    }
    if (is_interrupted_ || Clock::now() - start > kPatience ||
        Clock::now() - connected > kPatienceAlone) {
      return breaker_.trip(failure);
    }
  }
}

void Nats::tell(const std::string& subject, std::string_view data, const std::string& reply) {
  natsConnection* const connection = handles_->connection.get();
  const int size = static_cast<int>(data.size());
  if (reply.empty()) {
    natsConnection_Publish(connection, subject.c_str(), data.data(), size);
  } else {
    natsConnection_PublishRequest(connection, subject.c_str(), reply.c_str(), data.data(), size);
  }
}

absl::StatusOr<std::jthread> Nats::listen(const std::string& subject,
                                          std::function<void(const Message*)> on_message) {
  natsSubscription* made = nullptr;
  const natsStatus status =
      natsConnection_SubscribeSync(&made, handles_->connection.get(), subject.c_str());
  if (status != NATS_OK) return absl::UnavailableError("NATS: " + describe_failure(status));
  // The listener asks for no more than it can take.
  natsSubscription_SetPendingLimits(made, -1, -1);
  return std::jthread([made, on_message = std::move(on_message)](const std::stop_token& stop) {
    const Owned<natsSubscription, natsSubscription_Destroy> subscription(made);
    while (!stop.stop_requested()) {
      natsMsg* next = nullptr;
      const natsStatus waited = natsSubscription_NextMsg(&next, made, 100);
      if (waited != NATS_OK) {
        if (waited != NATS_TIMEOUT) std::this_thread::sleep_for(10ms);
        on_message(nullptr);
        continue;
      }
      const OwnedMessage owned(next);
      Message message{.data = data_of(next)};
      jsMsgMetaData* facts = nullptr;
      if (natsMsg_GetReply(next) != nullptr && natsMsg_GetMetaData(&facts, next) == NATS_OK) {
        message.receipt = natsMsg_GetReply(next);
        message.deliveries = facts->NumDelivered;
        jsMsgMetaData_Destroy(facts);
      }
      on_message(&message);
    }
  });
}

absl::Status Nats::add_stream(const Stream& stream) {
  jsCtx* const jetstream = handles_->jetstream.get();
  jsStreamConfig config;
  jsStreamConfig_Init(&config);
  std::array subjects = {stream.subjects.c_str()};
  config.Name = stream.name.c_str();
  config.Subjects = subjects.data();
  config.SubjectsLen = 1;
  config.Storage = js_FileStorage;
  config.Discard = js_DiscardNew;
  config.Duplicates = nanoseconds(2 * kPatience);
  config.Replicas = replicas_ != 0 ? replicas_ : 3;
  if (stream.queue_age) {
    config.Retention = js_WorkQueuePolicy;
    config.MaxAge = nanoseconds(*stream.queue_age);
  } else {
    config.MaxMsgsPerSubject = 1;
    config.AllowRollup = true;
    config.DenyDelete = true;
  }

  Attempt attempt;
  const absl::Status status = persist(attempt, [&] {
    jsStreamInfo* info = nullptr;
    attempt.status = js_GetStreamInfo(&info, jetstream, config.Name, nullptr, &attempt.code);
    const OwnedInfo owned(info);
    if (attempt.status != NATS_NOT_FOUND) return;
    attempt.status = js_AddStream(nullptr, jetstream, &config, nullptr, &attempt.code);
    if (attempt.code != JSStreamReplicasNotSupportedErr || replicas_ != 0) return;
    config.Replicas = 1;
    attempt.status = js_AddStream(nullptr, jetstream, &config, nullptr, &attempt.code);
  });
  if (attempt.code == JSStreamNameExistErr) return absl::OkStatus();
  return cache::about("cannot make the stream " + stream.name, status);
}

absl::Status Nats::add_consumer(const Consumer& consumer) {
  jsConsumerConfig config;
  jsConsumerConfig_Init(&config);
  config.Durable = consumer.name.c_str();
  config.FilterSubject = consumer.subject.c_str();
  config.DeliverPolicy = js_DeliverAll;
  config.AckPolicy = js_AckExplicit;
  config.AckWait = nanoseconds(consumer.lease);
  // Nodes bound both for themselves.
  config.MaxAckPending = 1 << 20;
  config.MaxWaiting = 1 << 16;
  config.InactiveThreshold = nanoseconds(kUnusedConsumerAge);

  Attempt attempt;
  return persist(attempt, [&] {
    jsCtx* const jetstream = handles_->jetstream.get();
    jsConsumerInfo* info = nullptr;
    attempt.status = js_GetConsumerInfo(&info, jetstream, consumer.stream.c_str(), config.Durable,
                                        nullptr, &attempt.code);
    jsConsumerInfo_Destroy(info);
    if (attempt.status != NATS_NOT_FOUND) return;
    attempt.status = js_AddConsumer(nullptr, jetstream, consumer.stream.c_str(), &config, nullptr,
                                    &attempt.code);
  });
}

absl::StatusOr<Nats::Sequence> Nats::store(const std::string& stream, const std::string& subject,
                                           std::string_view data,
                                           std::optional<Sequence> expected) {
  const std::string id = make_name();
  jsPubOptions options;
  jsPubOptions_Init(&options);
  options.MsgId = id.c_str();
  options.ExpectNoMessage = expected == Sequence::kNone;
  options.ExpectLastSubjectSeq = static_cast<uint64_t>(expected.value_or(Sequence::kNone));

  Sequence sequence{};
  Attempt attempt;
  absl::Status status = persist(attempt, [&] {
    jsPubAck* receipt = nullptr;
    attempt.status = js_Publish(&receipt, handles_->jetstream.get(), subject.c_str(), data.data(),
                                static_cast<int>(data.size()), &options, &attempt.code);
    if (receipt != nullptr) sequence = Sequence{receipt->Sequence};
    jsPubAck_Destroy(receipt);
  });
  if (status.ok()) return sequence;
  if (attempt.code != JSStreamWrongLastSequenceErr) return status;
  // What came between may be an earlier attempt, whose answer was lost.
  if (attempt.count > 1) {
    const absl::StatusOr<std::optional<Stored>> last = read_last(stream, subject);
    if (!last.ok()) return last.status();
    if (*last && (*last)->id == id) return (*last)->sequence;
  }
  return absl::AbortedError("another node has changed it");
}

absl::StatusOr<std::optional<Nats::Stored>> Nats::read_last(const std::string& stream,
                                                            const std::string& subject) {
  natsMsg* message = nullptr;
  Attempt attempt;
  absl::Status status = persist(attempt, [&] {
    attempt.status = js_GetLastMsg(&message, handles_->jetstream.get(), stream.c_str(),
                                   subject.c_str(), nullptr, &attempt.code);
  });
  const OwnedMessage owned(message);
  if (attempt.code == JSNoMessageFoundErr) return std::nullopt;
  if (!status.ok()) return status;
  const char* id = "";
  if (natsMsgHeader_Get(message, "Nats-Msg-Id", &id) != NATS_OK) id = "";
  return Stored{std::string(data_of(message)), Sequence{natsMsg_GetSequence(message)}, id};
}

absl::StatusOr<std::vector<std::string>> Nats::list_subjects(const std::string& stream,
                                                             const std::string& filter) {
  // The server gives no more in one answer.
  constexpr int kMaxSubjects = 100'000;
  jsOptions options;
  jsOptions_Init(&options);
  options.Stream.Info.SubjectsFilter = filter.c_str();
  jsStreamInfo* info = nullptr;
  Attempt attempt;
  absl::Status status = persist(attempt, [&] {
    attempt.status =
        js_GetStreamInfo(&info, handles_->jetstream.get(), stream.c_str(), &options, &attempt.code);
  });
  const OwnedInfo owned(info);
  if (!status.ok()) return status;
  std::vector<std::string> subjects;
  const jsStreamStateSubjects* const found = info->State.Subjects;
  if (found == nullptr) return subjects;
  if (found->Count == kMaxSubjects) {
    return absl::ResourceExhaustedError("the ledger has too many entries to list under " + filter);
  }
  for (const auto& subject : std::span(found->List, found->Count)) {
    subjects.emplace_back(subject.Subject);
  }
  return subjects;
}

absl::Status Nats::purge(const std::string& stream, const std::string& subject) {
  jsOptions options;
  jsOptions_Init(&options);
  options.Stream.Purge.Subject = subject.c_str();
  Attempt attempt;
  return persist(attempt, [&] {
    attempt.status =
        js_PurgeStream(handles_->jetstream.get(), stream.c_str(), &options, &attempt.code);
  });
}

}  // namespace kiln::server
