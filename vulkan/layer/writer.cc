#include "vulkan/layer/writer.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "cache/file.h"

namespace kiln::vulkan {
namespace {

constexpr std::chrono::seconds kPatience{2};

std::string payload_of(const Writer::Entry& entry) {
  if (entry.group == nullptr) return entry.json;
  const auto wrap = [&](const std::string& object) {
    return absl::StrCat(R"({"version":6,")", entry.group, R"(":{")", entry.name.hash, R"(":)",
                        object, "}}");
  };
  if (entry.name.tag != FozTag::kModule) return wrap(entry.json);
  const std::string varints = encode_varints(entry.code);
  return wrap(absl::StrCat(R"({"flags":0,"codeSize":)", entry.code.size(),
                           R"(,"varintOffset":0,"varintSize":)", varints.size(), "}")) +
         '\0' + varints;
}

class File {
 public:
  // It has its name only once it is locked, so that nobody takes it for finished.
  absl::Status create(const std::filesystem::path& path) {
    std::error_code error;
    std::filesystem::create_directories(path.parent_path(), error);
    const std::filesystem::path draft = path.string() + ".draft";
    absl::StatusOr<cache::Descriptor> opened =
        cache::Descriptor::open(draft, O_WRONLY | O_CREAT | O_EXCL);
    if (!opened.ok()) return opened.status();
    file_ = *std::move(opened);
    absl::Status status = append(kFozHeader);
    if (status.ok() && (flock(file_.number(), LOCK_EX | LOCK_NB) != 0 ||
                        rename(draft.c_str(), path.c_str()) != 0)) {
      status = absl::ErrnoToStatus(errno, "cannot lock and name it");
    }
    if (!status.ok()) unlink(draft.c_str());
    return status;
  }

  absl::Status append(std::string_view bytes) {
    absl::Status status = file_.write_at(size_, bytes);
    if (status.ok()) size_ += bytes.size();
    if (!status.ok()) std::ignore = ftruncate(file_.number(), static_cast<off_t>(size_));
    return status;
  }

  uint64_t size() const { return size_; }

 private:
  cache::Descriptor file_;
  uint64_t size_ = 0;
};

}  // namespace

class Writer::Queue : public std::enable_shared_from_this<Queue> {
 public:
  Queue(std::filesystem::path path, const Limits& limits)
      : path_(std::move(path)), limits_(limits) {}

  bool admits(size_t bytes) {
    const std::lock_guard lock(mutex_);
    const bool has_room = bytes_ == 0 || bytes_ + bytes <= limits_.queue_bytes;
    has_overflowed_ |= !has_room;
    return has_room && !has_failed_;
  }

  void push(Entry entry) {
    const std::lock_guard lock(mutex_);
    if (!has_failed_ && !is_running_) start();
    if (has_failed_) return;
    bytes_ += entries_.emplace_back(std::move(entry)).bytes();
    changed_.notify_all();
  }

  void flush() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kPatience, [&] { return entries_.empty(); });
  }

  void close() {
    std::unique_lock lock(mutex_);
    is_closed_ = true;
    changed_.notify_all();
    changed_.wait_for(lock, kPatience, [&] { return !is_running_; });
  }

 private:
  // The application's signals are not for this thread, and a file that passes its limit must give
  // an error here, not SIGXFSZ.
  void start() {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
    try {
      std::thread([self = shared_from_this()] { self->run(); }).detach();
      is_running_ = true;
    } catch (const std::system_error&) {
      // The entry in hand is lost, and later ones would refer to it.
      has_failed_ = true;
    }
  }

  void report(const char* what, absl::string_view cause) const {
    const std::string line = absl::StrCat("kiln: ", what, ": ", path_.string(), ": ", cause, "\n");
    std::ignore = write(STDERR_FILENO, line.data(), line.size());
  }

  void run() {
    pthread_setname_np(pthread_self(), "kiln-capture");
    // So that waking it never preempts the thread that is creating pipelines.
    const sched_param priority{};
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &priority);
    absl::Status status;
    try {
      status = write_all();
    } catch (const std::bad_alloc&) {
      status = absl::ResourceExhaustedError("there is no memory left");
    }
    if (!status.ok()) report("recording stops", status.message());
    const std::lock_guard lock(mutex_);
    has_failed_ = true;
    is_running_ = false;
    entries_.clear();
    changed_.notify_all();
  }

  absl::Status write_all() {
    File file;
    if (absl::Status status = file.create(path_); !status.ok()) return status;
    bool has_warned = false;
    while (const Entry* entry = next()) {
      const std::string bytes = capture_entry(entry->name, payload_of(*entry));
      if (file.size() + bytes.size() > limits_.file_bytes)
        return absl::ResourceExhaustedError("the capture has reached its largest size");
      if (absl::Status status = file.append(bytes); !status.ok()) return status;
      if (pop() && !std::exchange(has_warned, true))
        report("some pipelines are left out", "they come faster than they can be written");
    }
    return absl::OkStatus();
  }

  // Returns whether anything has been turned away.
  bool pop() {
    const std::lock_guard lock(mutex_);
    bytes_ -= entries_.front().bytes();
    entries_.pop_front();
    changed_.notify_all();
    return has_overflowed_;
  }

  // It stays in the queue until it has been written. Null at the end.
  const Entry* next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_closed_ || !entries_.empty(); });
    return entries_.empty() ? nullptr : &entries_.front();
  }

  const std::filesystem::path path_;
  const Limits limits_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Entry> entries_;
  size_t bytes_ = 0;
  bool is_running_ = false;
  bool is_closed_ = false;
  bool has_failed_ = false;
  bool has_overflowed_ = false;
};

Writer::Writer(std::filesystem::path file, const Limits& limits)
    : queue_(std::make_shared<Queue>(std::move(file), limits)) {}

Writer::~Writer() { queue_->close(); }

bool Writer::admits(size_t bytes) { return queue_->admits(bytes); }
void Writer::append(Entry entry) { queue_->push(std::move(entry)); }
void Writer::flush() const { queue_->flush(); }

}  // namespace kiln::vulkan
