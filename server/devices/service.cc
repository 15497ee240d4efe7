// kiln.v1.Devices, on gRPC.

#include <absl/strings/str_cat.h>
#include <kiln/v1/devices.grpc.pb.h>

#include "cache/identity.h"
#include "cache/module_record.h"
#include "cache/pack/pack_writer.h"
#include "cache/pack/shader_rows.h"
#include "server/calls.h"
#include "server/devices/errands.h"
#include "server/releases/waiting.h"

namespace kiln::server {
namespace {

using cache::Digest;
using protocol::UsageTally;
using Context = grpc::ServerContext;

// So that a bound on errands also bounds their memory.
constexpr size_t kMaxWantedBytes = size_t{64} << 10;
constexpr size_t kMaxActivityBytes = size_t{3} << 20;

// With its title and target in the one form that all their spellings share.
absl::StatusOr<v1::Usage> resolve_totals(const v1::Usage& given) {
  const absl::StatusOr<cache::Title> title = cache::Title::parse(given.title());
  if (!title.ok()) return title.status();
  const absl::StatusOr<v1::Target> target = cache::resolve_target(given.target());
  if (!target.ok()) return target.status();
  if (std::cmp_greater(given.recent_size(), UsageTally::kMaxRecent)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the report lists over ", UsageTally::kMaxRecent, " misses"));
  }
  v1::Usage usage;
  usage.set_title(title->name());
  *usage.mutable_target() = *target;
  usage.set_hits(given.hits());
  usage.set_misses(given.misses());
  if (given.has_device()) *usage.mutable_device() = given.device();
  return usage;
}

// Also resolves the miss's settings.
absl::StatusOr<Request> request_for(v1::Miss& miss, const v1::Usage& usage, v1::Priority priority) {
  const absl::StatusOr<Digest> module = Digest::from_bytes(miss.module_sha256(), "module's digest");
  if (!module.ok()) return module.status();
  if (miss.ByteSizeLong() > kMaxWantedBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the selection and settings have over ", kMaxWantedBytes >> 10, " KiB"));
  }
  v1::Batch batch;
  batch.set_title(usage.title());
  batch.set_priority(priority);
  *batch.add_settings() = miss.settings();
  const auto header = BatchHeader::parse(batch);
  if (!header.ok()) return header.status();
  *miss.mutable_settings() = (*header)->settings.front().settings();
  if (!cache::same_target(miss.settings().target(), usage.target())) {
    return absl::InvalidArgumentError("a miss is for another target than its report");
  }
  return Request{.batch = *header, .module_digest = *module, .selection = miss.selection()};
}

class DeviceService final : public v1::Devices::Service {
 public:
  explicit DeviceService(const Parts& parts) : parts_(parts), errands_(parts.scheduler) {}

  grpc::Status Obtain(Context* context, const v1::ObtainRequest* request,
                      grpc::ServerWriter<v1::PackPiece>* writer) override {
    return parts_.calls.run(context, *request,
                            [&](Call& call) { return obtain(call, *request, *writer); });
  }

  grpc::Status Report(Context* context, const v1::Usage* given, v1::ReportResponse*) override {
    return parts_.calls.run(context, *given, [&](Call& call) {
      absl::StatusOr<v1::Usage> usage = resolve_totals(*given);
      if (!usage.ok()) return usage.status();
      start_compiles(call, *given, *usage);
      record(*usage);
      return absl::OkStatus();
    });
  }

  grpc::Status GetActivity(Context* context, const v1::GetActivityRequest* request,
                           v1::Activity* activity) override {
    return parts_.calls.run(context, *request, [&](Call& call) {
      absl::Status status = respond(parts_.activity.of(call.title()), *activity);
      size_t bytes = 0;
      for (v1::Usage& usage : *activity->mutable_targets()) {
        bytes += usage.ByteSizeLong();
        if (!request->want_recent() || bytes > kMaxActivityBytes) usage.clear_recent();
      }
      return status;
    });
  }

 private:
  void record(const v1::Usage& usage) const {
    parts_.activity.add(usage);
    parts_.events.device_reported(usage);
  }

  absl::StatusOr<std::shared_future<Results>> start(const Call& call, Request request) {
    return errands_.start(std::move(request), [&] { return call.spend_compiles(1); });
  }

  // Lists the sound misses in `usage`. A bad one is dropped alone, as is an errand with no room.
  void start_compiles(const Call& call, const v1::Usage& given, v1::Usage& usage) {
    for (v1::Miss miss : given.recent()) {
      absl::StatusOr<Request> request = request_for(miss, usage, v1::PRIORITY_BULK);
      if (!request.ok()) continue;
      start(call, *std::move(request)).IgnoreError();
      *usage.add_recent() = std::move(miss);
    }
  }

  absl::Status obtain(Call& call, const v1::ObtainRequest& asked,
                      grpc::ServerWriter<v1::PackPiece>& writer) {
    absl::StatusOr<v1::Usage> usage = resolve_totals(asked.usage());
    if (!usage.ok()) return usage.status();
    v1::Miss wanted = asked.wanted();
    const absl::StatusOr<Request> request = request_for(wanted, *usage, v1::PRIORITY_WAITING);
    if (!request.ok()) return request.status();

    v1::PackPiece receipt;
    *receipt.mutable_key_changes() = parts_.keys.changes();
    call.write(writer, receipt);
    const auto results = start(call, *request);
    start_compiles(call, asked.usage(), *usage);
    protocol::count_miss(*usage, std::move(wanted));
    record(*usage);
    if (!results.ok()) return results.status();

    absl::Status ready = wait_for(*results, [&] { return call.is_cancelled(); });
    if (!ready.ok()) return ready;
    const absl::StatusOr<std::string> pack = write_pack(*request, results->get());
    if (!pack.ok()) return pack.status();
    const auto send = [&](std::string bytes) {
      v1::PackPiece piece;
      piece.set_bytes(std::move(bytes));
      call.write(writer, piece);
    };
    send(std::string(protocol::send_leading_pieces(*pack, send)));
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> write_pack(const Request& request, const Results& results) const {
    const v1::Result& result = results.front();
    if (results.size() == 1 && !is_open(result) && !protocol::has_succeeded(result)) {
      return protocol::status_of(result);
    }
    const cache::Title& title = request.batch->title;
    const auto record = parts_.store.find_module(title, request.module_digest);
    if (!record || is_open(result)) {
      return record.failure(absl::NotFoundError("the title lacks the module"));
    }
    const auto entry = cache::select_entry_point(*record, request.selection);
    if (!entry.ok()) return entry.status();
    const auto constants = cache::select_constants(*record, request.selection);
    if (!constants.ok()) return constants.status();
    cache::Found<std::string> binary = parts_.store.read_blob(result.artifact().binary().sha256());
    if (!binary) return binary.failure(absl::NotFoundError("the binary is no longer stored"));

    const cache::ResolvedSettings& settings = request.batch->settings.front();
    std::map<Digest, std::string> rows;
    rows[request.module_digest] = cache::write_pack_record(*record);
    rows[cache::binary_id(*record, entry->name(), entry->stage(), *constants, settings)] =
        *std::move(binary);
    v1::Edition edition;
    edition.set_title(title.name());
    *edition.mutable_target() = settings.settings().target();
    edition.set_compiler(cache::compiler_identity().bytes());
    return cache::write_pack(std::move(edition), rows, parts_.keys.keys());
  }

  const Parts parts_;
  Errands errands_;
};

}  // namespace

std::unique_ptr<grpc::Service> make_device_service(const Parts& parts) {
  return std::make_unique<DeviceService>(parts);
}

}  // namespace kiln::server
