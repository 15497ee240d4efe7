#include "server/ops/json_log.h"

#include <absl/time/time.h>
#include <spdlog/formatter.h>
#include <spdlog/spdlog.h>

#include "server/ops/json.h"

namespace kiln::ops {
namespace {

class JsonFormatter final : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& out) override {
    const spdlog::string_view_t level = spdlog::level::to_string_view(entry.level);
    const std::string line =
        write_json({{"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::FromChrono(entry.time),
                                              absl::UTCTimeZone())},
                    {"level", std::string(level.begin(), level.end())},
                    {"thread", entry.thread_id},
                    {"message", std::string(entry.payload.begin(), entry.payload.end())}}) +
        "\n";
    out.append(line.data(), line.data() + line.size());
  }

  std::unique_ptr<spdlog::formatter> clone() const override {
    return std::make_unique<JsonFormatter>();
  }
};

}  // namespace

void log_as_json() { spdlog::set_formatter(std::make_unique<JsonFormatter>()); }

}  // namespace kiln::ops
