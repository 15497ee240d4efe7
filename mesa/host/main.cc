// The host of one Mesa driver: it replays pipelines, and gives kilnd the cache entries that each
// needs. It starts in the jail, in a folder of its own, with the driver's path as its argument.
//
// It links only the C++ library, so that it builds for a guest's CPU and runs against any tree.

#include <dlfcn.h>
#include <poll.h>
#include <unistd.h>
#include <vulkan/vk_icd.h>

#include <cstdlib>
#include <fstream>
#include <list>
#include <sstream>
#include <thread>

#include "mesa/host/filled_instance.h"
#include "mesa/host/modules.h"
#include "mesa/host/watch.h"
#include "mesa/probe/devices.h"
#include "server/worker/channel.h"

namespace kiln::mesa {
namespace {

namespace fs = std::filesystem;
using internal::ReplayReply;

constexpr int kSocket = STDIN_FILENO;

ReplayReply::Outcome outcome_of(vulkan::Verdict verdict) {
  using enum vulkan::Verdict;
  switch (verdict) {
    case kCreated: return ReplayReply::OUTCOME_BUILT;
    case kUnsupported: return ReplayReply::OUTCOME_UNSUPPORTED;
    case kUnknownState: return ReplayReply::OUTCOME_UNKNOWN_STATE;
    case kInvalid: return ReplayReply::OUTCOME_INVALID;
    case kCompileRequired:
    case kFailed: break;
  }
  return ReplayReply::OUTCOME_FAILED;
}

using Files = std::set<fs::path>;

// Mesa looks for some things that it never stores.
void add_files(const Files& files, auto add_file) {
  for (const fs::path& path : files) {
    std::ostringstream content;
    if (!(content << std::ifstream(path).rdbuf())) continue;
    ReplayReply::CacheFile& file = *add_file();
    file.set_key(path.parent_path().filename().string() + path.filename().string());
    file.set_content(content.str());
  }
}

// A pipeline's entries are those that Mesa looks up for it once they are all there. That leaves out
// what only a compile reads, and takes in what an earlier pipeline wrote.
class Collector {
 public:
  Collector(PFN_vkGetInstanceProcAddr entry, v1::DriverProfile::Driver driver)
      : entry_(entry), is_on_cpu_(runs_on_cpu(driver)) {}

  // Returns whether it made a new device.
  bool prepare(const internal::ReplayRequest& request) {
    if (!replayer_) replayer_.emplace(entry_);
    if (!replayer_->prepare(request.pipeline())) return false;
    Lookups lookups = settle();
    if (lookups.has_miss) {
      replayer_.emplace(entry_).prepare(request.pipeline());
      lookups = settle();
    }
    device_files_ = std::move(lookups.files);
    return true;
  }

  const Files& device_files() const { return device_files_; }

  void drop_device() { replayer_.reset(); }

  // Precondition: it is prepared.
  vulkan::Outcome collect(const internal::ReplayRequest& request, Files& files) {
    vulkan::Outcome outcome = replayer_->replay(request.pipeline(), modules_in(request));
    // llvmpipe's device keeps what it has compiled for sampling, and would not look it up again.
    if (is_on_cpu_ || outcome.verdict == vulkan::Verdict::kFailed) drop_device();
    Lookups lookups = settle();
    if (lookups.has_miss && replayer_ && outcome.verdict == vulkan::Verdict::kCreated) {
      outcome = replayer_->replay(request.pipeline(), modules_in(request));
      lookups = settle();
    }
    files.merge(lookups.files);
    return outcome;
  }

 private:
  // Even a hit may be queued to be written again. Destroying the instance has waited already.
  Lookups settle() {
    if (replayer_) wait_for_writers();
    return take_lookups();
  }

  const PFN_vkGetInstanceProcAddr entry_;
  const bool is_on_cpu_;
  std::optional<vulkan::Replayer> replayer_;
  Files device_files_;
};

std::list<Collector> collectors_for(PFN_vkGetInstanceProcAddr entry,
                                    v1::DriverProfile::Driver driver) {
  std::list<Collector> collectors;
  collectors.emplace_back(FilledInstance<0>::over(entry), driver);
  if (driver == v1::DriverProfile::DRIVER_ANV)
    collectors.emplace_back(FilledInstance<1>::over(entry), driver);
  return collectors;
}

ReplayReply answer(const internal::ReplayRequest& request, std::list<Collector>& collectors) {
  ReplayReply reply;
  Files files;
  Files device_files;
  vulkan::Outcome outcome;
  for (Collector& collector : collectors) {
    if (collector.prepare(request)) reply.set_has_new_device(true);
    device_files.insert(collector.device_files().begin(), collector.device_files().end());
    if (outcome.verdict == vulkan::Verdict::kCreated) outcome = collector.collect(request, files);
  }
  if (take_lost_write()) {
    outcome = {vulkan::Verdict::kFailed,
               "the driver cannot write its cache; is the farm's disk full?"};
    for (Collector& collector : collectors) collector.drop_device();
  }
  reply.set_outcome(outcome_of(outcome.verdict));
  reply.set_message(outcome.message);
  if (outcome.verdict == vulkan::Verdict::kCreated)
    add_files(files, [&] { return reply.add_files(); });
  if (reply.has_new_device()) add_files(device_files, [&] { return reply.add_device_files(); });
  return reply;
}

// With no loader, no layer or other driver of the farm's can come between.
PFN_vkGetInstanceProcAddr load_driver(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  if (!library) throw std::runtime_error(dlerror());
  const auto negotiate = reinterpret_cast<PFN_vk_icdNegotiateLoaderICDInterfaceVersion>(
      dlsym(library, "vk_icdNegotiateLoaderICDInterfaceVersion"));
  void* entry = dlsym(library, "vk_icdGetInstanceProcAddr");
  uint32_t version = 5;
  if (!negotiate || !entry || negotiate(&version) != VK_SUCCESS)
    throw std::runtime_error("the library is not a Vulkan driver");
  return reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry);
}

// Even a driver that hangs must not outlast kilnd.
void leave_with_daemon() {
  pollfd socket{.fd = kSocket, .events = POLLRDHUP};
  TEMP_FAILURE_RETRY(poll(&socket, 1, -1));
  std::_Exit(EXIT_SUCCESS);
}

void serve(const char* library) {
  std::thread(leave_with_daemon).detach();
  const PFN_vkGetInstanceProcAddr entry = load_driver(library);
  const std::vector<FoundDevice> devices = find_devices(entry, fs::absolute("probe"));
  if (devices.empty() || !devices.front().kind)
    throw std::runtime_error("it finds no device in the profile");
  watch_cache(fs::absolute("cache"));

  std::list<Collector> collectors = collectors_for(entry, devices.front().kind->driver);
  bool connected = server::send_message(kSocket, devices.front().identity, server::kForever);
  internal::ReplayRequest request;
  while (connected && server::receive_message(kSocket, request, server::kForever))
    connected = server::send_message(kSocket, answer(request, collectors), server::kForever);
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace
}  // namespace kiln::mesa

int main(int count, char** arguments) {
  try {
    if (count != 2) throw std::runtime_error("this program is kilnd's to start");
    kiln::mesa::serve(arguments[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  std::_Exit(EXIT_FAILURE);
}
