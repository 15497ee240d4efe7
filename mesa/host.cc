#include "mesa/host.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <fcntl.h>
#include <unistd.h>

#include <map>

#include "cache/hex.h"
#include "mesa/scratch.h"
#include "mesa/shim/interpose.h"
#include "mesa/tree.h"
#include "server/supervised_process.h"
#include "vulkan/pipeline.h"

namespace kiln::mesa {
namespace {

namespace fs = std::filesystem;
using internal::ReplayReply;
using server::StillWanted;
using Entries = std::map<CacheKey, std::string>;

constexpr size_t kMaxMessageBytes = 400;
constexpr size_t kMaxReplyBytes = size_t{256} << 20;
// The driver's own cache saves compiling a shader twice, and starts again after this much.
constexpr uint64_t kMaxCacheBytes = uint64_t{1} << 30;
// A name that no drirc has a rule for.
constexpr const char* kPlainName = "kiln-mesa-host";

// All that comes from the process may be a pipeline's doing.
std::string printable(std::string_view text) {
  std::string line(text.substr(0, kMaxMessageBytes));
  std::ranges::replace_if(line, std::not_fn(absl::ascii_isprint), ' ');
  return line;
}

std::string name_for(const internal::ReplayRequest& request) {
  std::string name = vulkan::executable_of(request.pipeline());
  const bool is_file_name = !name.empty() && name.size() <= NAME_MAX &&
                            name.find('/') == name.npos && name.find('\0') == name.npos;
  return is_file_name ? name : kPlainName;
}

absl::Status check_identity(const v1::DriverIdentity& farms, const v1::DriverIdentity& devices) {
  const auto compare = [](const char* what, const std::string& own, const std::string& wanted) {
    if (own == wanted) return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrFormat(
        "the farm's driver would write entries that the device cannot use: its %s is '%s', and the "
        "device's is '%s'",
        what, printable(own), wanted));
  };
  absl::Status status = compare("GPU", farms.device_name(), devices.device_name());
  status.Update(compare("cache folder", farms.cache_folder(), devices.cache_folder()));
  status.Update(compare("cache UUID", farms.pipeline_cache_uuid(), devices.pipeline_cache_uuid()));
  return status;
}

absl::Status add_entries(const auto& files, const std::string& cache_folder, Entries& entries) {
  size_t bytes = 0;
  for (const ReplayReply::CacheFile& file : files) {
    CacheKey key{};
    if (const auto name = cache::bytes_of_hex(file.key()); name && name->size() >= key.size())
      name->copy(key.data(), key.size());
    if (key == kEnvelopeKey) return absl::DataLossError("a cache entry has no key");
    absl::StatusOr<Unwrapped> unwrapped = unwrap(file.content());
    if (!unwrapped.ok()) return unwrapped.status();
    if (bytes += unwrapped->content.size(); bytes > kMaxReplyBytes)
      return absl::ResourceExhaustedError("the pipeline's cache entries pass 256 MiB");
    const std::string& envelope =
        entries.try_emplace(kEnvelopeKey, unwrapped->envelope).first->second;
    if (envelope != unwrapped->envelope ||
        Envelope::parse(envelope)->cache_folder() != cache_folder)
      return absl::DataLossError("a cache entry has the header of another driver");
    entries.try_emplace(key, std::move(unwrapped->content));
  }
  return absl::OkStatus();
}

}  // namespace

class Host::State {
 public:
  State(v1::DriverProfile profile, DriverBuild build, HostOptions options)
      : profile_(std::move(profile)), build_(std::move(build)), options_(std::move(options)) {}

  absl::StatusOr<Replayed> replay(const internal::ReplayRequest& request,
                                  StillWanted still_wanted) {
    if (absl::Status status = run_as(name_for(request), still_wanted); !status.ok()) return status;
    ReplayReply reply;
    absl::Status status =
        exchange(request, reply, {options_.time_limit, options_.memory_limit_mib}, still_wanted);
    if (absl::IsCancelled(status)) return status;
    if (cache_bytes_ += reply.ByteSizeLong(); cache_bytes_ > kMaxCacheBytes) clear_out();

    const std::string& folder = profile_.identity().cache_folder();
    if (status.ok() && reply.has_new_device()) {
      device_entries_.clear();
      status = add_entries(reply.device_files(), folder, device_entries_);
    }
    Entries entries;
    if (status.ok() && reply.outcome() == ReplayReply::OUTCOME_BUILT) {
      entries = device_entries_;
      status = add_entries(reply.files(), folder, entries);
    }
    if (!status.ok() || !ReplayReply::Outcome_IsValid(reply.outcome())) {
      process_.stop();
      return Replayed{ReplayReply::OUTCOME_FAILED, printable(std::string(status.message()))};
    }
    Replayed replayed{reply.outcome(), printable(reply.message())};
    for (auto& [key, content] : entries) replayed.entries.push_back({key, std::move(content)});
    return replayed;
  }

 private:
  // The process may write only its own folder.
  fs::path work_folder() const { return scratch_->path() / "work"; }
  fs::path settings_folder() const { return scratch_->path() / "settings"; }

  // drirc has rules for programs by name, and Mesa reads its program's name once.
  absl::Status run_as(const std::string& name, StillWanted still_wanted) {
    if (!scratch_) {
      // Such a rule could change the identity, so it is checked under no name.
      absl::Status status = furnish();
      const auto identity = status.ok() ? start(kPlainName, still_wanted) : status;
      status = identity.ok() ? check_identity(*identity, profile_.identity()) : identity.status();
      if (!status.ok()) {
        clear_out();
        return status;
      }
    }
    if (process_.is_running() && name == name_) return absl::OkStatus();
    return start(name, still_wanted).status();
  }

  void clear_out() {
    process_.stop();
    scratch_.reset();
    cache_bytes_ = 0;
  }

  absl::Status furnish() {
    absl::StatusOr<Scratch> scratch = Scratch::make(options_.scratch);
    if (!scratch.ok()) return scratch.status();
    scratch_.emplace(*std::move(scratch));
    std::error_code error;
    fs::create_directory(work_folder(), error);
    fs::create_directory(settings_folder(), error);
    absl::Status status =
        cache::replace_file(settings_folder() / "profile", profile_.SerializeAsString());
    for (int i = 0; i < profile_.drirc_size(); ++i) {
      status.Update(cache::replace_file(settings_folder() / absl::StrFormat("%03d.conf", i),
                                        profile_.drirc(i)));
    }
    auto log = cache::Descriptor::open(scratch_->path() / "log", O_RDWR | O_CREAT | O_APPEND);
    status.Update(log.status());
    if (status.ok()) log_ = *std::move(log);
    return cache::about("the driver's folder", status);
  }

  absl::StatusOr<internal::Confinement> orders(const std::string& name) const {
    absl::StatusOr<internal::Confinement> orders =
        command_in_tree(build_, host_program(build_), name);
    if (!orders.ok()) return orders;
    orders->add_arguments(build_.library);
    orders->add_readable(settings_folder());
    orders->set_writable(work_folder());
    orders->set_leaves_files_unconfined(options_.leaves_files_unconfined);

    const auto set = [&](const std::string& variable, const std::string& value) {
      orders->add_environment(variable + "=" + value);
    };
    for (const auto& variable : profile_.environment()) set(variable.name(), variable.value());
    set(kProfileVariable, settings_folder() / "profile");
    set("DRIRC_CONFIGDIR", settings_folder());
    set("HOME", settings_folder());
    // A device that has a profile has agreed to this, if its GPU needs it.
    set("PAN_I_WANT_A_BROKEN_VULKAN_DRIVER", "1");
    set("LP_NUM_THREADS", "1");
    return orders;
  }

  absl::StatusOr<v1::DriverIdentity> start(const std::string& name, StillWanted still_wanted) {
    process_.stop();
    name_ = name;
    const absl::StatusOr<internal::Confinement> confinement = orders(name);
    if (!confinement.ok()) return confinement.status();
    v1::DriverIdentity identity;
    absl::Status status = process_.start({build_.programs / "mesa-jail"}, log_.number());
    if (status.ok()) {
      status = exchange(*confinement, identity,
                        {server::SupervisedProcess::kStartTimeLimit, options_.memory_limit_mib},
                        still_wanted);
    }
    if (status.ok() && !process_.is_started())
      status = absl::ResourceExhaustedError("it takes over half of the memory limit");
    if (status.ok()) return identity;
    if (absl::IsCancelled(status)) return status;
    return absl::FailedPreconditionError("the farm's driver does not start: " +
                                         std::string(status.message()));
  }

  // A failure comes with the process's last words.
  absl::Status exchange(const google::protobuf::MessageLite& request,
                        google::protobuf::MessageLite& reply,
                        const server::SupervisedProcess::Limits& limits, StillWanted still_wanted) {
    if (ftruncate(log_.number(), 0) != 0) return absl::ErrnoToStatus(errno, "the driver's log");
    absl::Status status = process_.exchange(&request, reply, limits, still_wanted);
    if (status.ok()) return status;
    const off_t end = lseek(log_.number(), 0, SEEK_END);
    lseek(log_.number(), std::max<off_t>(0, end - kMaxMessageBytes / 2), SEEK_SET);
    std::string words = printable(log_.read(kMaxMessageBytes).value_or(""));
    absl::RemoveExtraAsciiWhitespace(&words);
    if (words.empty()) return status;
    return absl::Status(status.code(), std::string(status.message()) + ": " + words);
  }

  const v1::DriverProfile profile_;
  const DriverBuild build_;
  const HostOptions options_;

  // Present once the driver is known to be the device's.
  std::optional<Scratch> scratch_;
  uint64_t cache_bytes_ = 0;
  cache::Descriptor log_;
  server::SupervisedProcess process_{options_.priority};
  std::string name_;
  Entries device_entries_;
};

Host::Host(v1::DriverProfile profile, DriverBuild build, HostOptions options)
    : state_(std::make_unique<State>(std::move(profile), std::move(build), std::move(options))) {}

Host::~Host() = default;

absl::StatusOr<Replayed> Host::replay(const internal::ReplayRequest& request,
                                      absl::FunctionRef<bool()> still_wanted) {
  return state_->replay(request, still_wanted);
}

}  // namespace kiln::mesa
