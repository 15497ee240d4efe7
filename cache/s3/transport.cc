#include "cache/s3/transport.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "cache/digest.h"
#include "cache/owned.h"

namespace kiln::cache::s3 {
namespace {

// Together they bound the connections, at 256.
constexpr size_t kSessionsForOne = 64;
constexpr size_t kSessionsForMany = 6;
constexpr size_t kAtOnce = 32;

// To connect, or with no byte moving.
constexpr long kSilenceSeconds = 10;
constexpr size_t kMaxAnswerBytes = size_t{1} << 30;

size_t append_answer(char* bytes, size_t /*one*/, size_t count, Exchange* exchange) {
  if (exchange->answer.size() + count > kMaxAnswerBytes) return 0;
  exchange->answer.append(bytes, count);
  return count;
}

// One exchange at a time.
struct Slot {
  void set(CURLoption option, auto value) { curl_easy_setopt(easy.get(), option, value); }
  void add_header(const std::string& line) {
    headers.reset(curl_slist_append(headers.release(), line.c_str()));
  }

  Owned<CURL, curl_easy_cleanup> easy{curl_easy_init()};
  Owned<curl_slist, curl_slist_free_all> headers;
  std::array<char, CURL_ERROR_SIZE> error{};
  Exchange* exchange = nullptr;
};

}  // namespace

class Transport::Session {
 public:
  explicit Session(const Transport& transport) : transport_(transport) {
    curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, static_cast<long>(kAtOnce));
  }

  void perform(std::span<Exchange* const> waiting, const Credentials& credentials) {
    slots_.resize(std::max(slots_.size(), std::min(waiting.size(), kAtOnce)));
    for (size_t running = 0; !waiting.empty() || running != 0;) {
      for (Slot& slot : slots_) {
        if (slot.exchange != nullptr || waiting.empty()) continue;
        start(slot, *waiting.front(), credentials);
        waiting = waiting.subspan(1);
        ++running;
      }
      int count = 0;
      curl_multi_perform(multi_.get(), &count);
      const size_t before = running;
      while (const CURLMsg* const message = curl_multi_info_read(multi_.get(), &count)) {
        const Exchange& ended = end(*message);
        --running;
        if (ended.status != 0) continue;
        for (Exchange* const skipped : std::exchange(waiting, {})) {
          skipped->status = 0;
          skipped->answer = ended.answer;
        }
      }
      if (running == before) curl_multi_poll(multi_.get(), nullptr, 0, 1000, nullptr);
    }
  }

 private:
  void start(Slot& slot, Exchange& exchange, const Credentials& credentials) {
    slot.exchange = &exchange;
    exchange.status = 0;
    exchange.answer.clear();
    slot.error.front() = '\0';
    curl_easy_reset(slot.easy.get());
    slot.set(CURLOPT_URL, exchange.url.c_str());
    slot.set(CURLOPT_AWS_SIGV4, transport_.signing_.c_str());
    slot.set(CURLOPT_USERNAME, credentials.key_id.c_str());
    slot.set(CURLOPT_PASSWORD, credentials.secret.c_str());
    if (!transport_.authorities_.empty()) slot.set(CURLOPT_CAINFO, transport_.authorities_.c_str());
    slot.set(CURLOPT_NOSIGNAL, 1L);
    slot.set(CURLOPT_CONNECTTIMEOUT, kSilenceSeconds);
    slot.set(CURLOPT_LOW_SPEED_TIME, kSilenceSeconds);
    slot.set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    slot.set(CURLOPT_ERRORBUFFER, slot.error.data());
    slot.set(CURLOPT_WRITEFUNCTION, &append_answer);
    slot.set(CURLOPT_WRITEDATA, &exchange);

    slot.headers.reset();
    // The server checks the content against it, so a write that is damaged on the way fails.
    slot.add_header("x-amz-content-sha256: " + Digest::of(exchange.content).hex());
    if (!credentials.session_token.empty()) {
      slot.add_header("x-amz-security-token: " + credentials.session_token);
    }
    switch (exchange.method) {
      case Exchange::Method::kGet: break;
      case Exchange::Method::kHead: slot.set(CURLOPT_NOBODY, 1L); break;
      case Exchange::Method::kDelete: slot.set(CURLOPT_CUSTOMREQUEST, "DELETE"); break;
      case Exchange::Method::kPut:
        slot.set(CURLOPT_CUSTOMREQUEST, "PUT");
        slot.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(exchange.content.size()));
        slot.set(CURLOPT_POSTFIELDS, exchange.content.empty() ? "" : &exchange.content.front());
        slot.add_header("content-type: application/octet-stream");
        break;
    }
    slot.set(CURLOPT_HTTPHEADER, slot.headers.get());
    curl_multi_add_handle(multi_.get(), slot.easy.get());
  }

  const Exchange& end(const CURLMsg& message) {
    Slot& slot = *std::ranges::find(slots_, message.easy_handle,
                                    [](const Slot& other) { return other.easy.get(); });
    Exchange& exchange = *std::exchange(slot.exchange, nullptr);
    if (const CURLcode result = message.data.result; result == CURLE_OK) {
      curl_easy_getinfo(slot.easy.get(), CURLINFO_RESPONSE_CODE, &exchange.status);
    } else {
      exchange.answer = slot.error.front() != '\0' ? slot.error.data() : curl_easy_strerror(result);
    }
    curl_multi_remove_handle(multi_.get(), slot.easy.get());
    slot.set(CURLOPT_ERRORBUFFER, static_cast<char*>(nullptr));
    return exchange;
  }

  const Transport& transport_;
  // It holds the connections.
  Owned<CURLM, curl_multi_cleanup> multi_{curl_multi_init()};
  std::vector<Slot> slots_;
};

class Transport::Pool {
 public:
  explicit Pool(size_t size) : idle_(size) {}

  // Null for one that has yet to be made. The last that was used is the warmest.
  std::unique_ptr<Session> take() {
    std::unique_lock lock(mutex_);
    has_idle_.wait(lock, [&] { return !idle_.empty(); });
    std::unique_ptr<Session> session = std::move(idle_.back());
    idle_.pop_back();
    return session;
  }

  void give_back(std::unique_ptr<Session> session) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(session));
    has_idle_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable has_idle_;
  std::vector<std::unique_ptr<Session>> idle_;
};

Transport::Transport(const std::string& region, std::filesystem::path authorities)
    : signing_("aws:amz:" + region + ":s3"),
      authorities_(std::move(authorities)),
      for_one_(std::make_unique<Pool>(kSessionsForOne)),
      for_many_(std::make_unique<Pool>(kSessionsForMany)) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
}

Transport::~Transport() = default;

void Transport::perform(std::span<Exchange* const> exchanges, const Credentials& credentials) {
  Pool& pool = exchanges.size() == 1 ? *for_one_ : *for_many_;
  std::unique_ptr<Session> session = pool.take();
  if (!session) session = std::make_unique<Session>(*this);
  session->perform(exchanges, credentials);
  pool.give_back(std::move(session));
}

}  // namespace kiln::cache::s3
