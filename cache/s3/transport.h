// Signed HTTP requests, many at a time over connections that are kept. Only it knows libcurl.

#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "cache/s3/credentials.h"

namespace kiln::cache::s3 {

struct Exchange {
  enum class Method : uint8_t { kGet, kHead, kPut, kDelete };

  Method method = Method::kGet;
  // In SigV4's canonical form, as Debian 12's libcurl signs it as it stands.
  std::string url;
  std::string_view content;

  // 0 if there was no answer, and `answer` then says why.
  long status = 0;
  std::string answer;
};

// For any number of threads.
class Transport {
 public:
  Transport(const std::string& region, std::filesystem::path authorities);
  ~Transport();

  // Starts no more once one has had no answer; the rest get its reason.
  void perform(std::span<Exchange* const> exchanges, const Credentials& credentials);

 private:
  class Session;
  class Pool;

  const std::string signing_;
  const std::filesystem::path authorities_;
  // Apart, so that few sessions have many connections.
  const std::unique_ptr<Pool> for_one_;
  const std::unique_ptr<Pool> for_many_;
};

}  // namespace kiln::cache::s3
