// A daemon on loopback ports, set up by `kiln secure`, and its clients.

#pragma once

#include <regex>

#include "tests/fleet/farm.h"
#include "tests/support/daemon_output.h"

namespace kiln::test {

inline Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline ProgramResult run_kiln(const Arguments& arguments, const Environment& environment = {}) {
  return run_program(Arguments{built_program("kiln")} + arguments, environment);
}

// It serves gRPC and HTTP on ports of the system's choosing. Throws if it does not come up.
class PortDaemon {
 public:
  PortDaemon(const std::filesystem::path& data_dir, const Arguments& flags,
             const std::string& host = "127.0.0.1")
      : process_(Arguments{built_program("kilnd"), "--data-dir", data_dir, "--workers", "1",
                           "--worker-priority", "normal", "--listen", host + ":0", "--http",
                           host + ":0"} +
                 flags),
        address_(await("listening on (\\S+) with")),
        url_(await("serving HTTP on (\\S+)")) {}

  const std::string& address() const { return address_; }
  const std::string& url() const { return url_; }
  ProgramResult stop() { return process_.stop(SIGINT); }

 private:
  std::string await(const char* pattern) const {
    std::string log;
    std::smatch match;
    const std::regex line(pattern);
    const auto has_said = [&] { return std::regex_search(log = process_.err(), match, line); };
    eventually([&] { return has_said() || !is_alive(process_.pid()); });
    if (!has_said()) throw std::runtime_error("kilnd did not start: " + log);
    return match[1];
  }

  Process process_;
  std::string address_;
  std::string url_;
};

struct HttpAnswer {
  // Zero if there was none.
  int status;
  std::string body;
};

inline HttpAnswer http_get(const std::string& url, const Arguments& flags = {},
                           const Arguments& launcher = {}) {
  constexpr size_t kStatusDigits = 3;
  const std::string out =
      run_program(launcher +
                  Arguments{"curl", "-qsg", "--noproxy", "*", "-w", "%{http_code}", url} + flags)
          .out;
  if (out.size() < kStatusDigits) throw std::runtime_error("curl did not run");
  const size_t end = out.size() - kStatusDigits;
  return {std::stoi(out.substr(end)), out.substr(0, end)};
}

class Secured : public testing::Test {
 protected:
  static constexpr const char* kTarget = "mali-g610";

  Secured() {
    EXPECT_THAT(run_kiln({"secure", files / "access", "--host", "kiln.invalid"}), succeeds());
    start();
  }

  void start(const Arguments& flags = {}) {
    if (daemon) daemon->stop();
    daemon.emplace(files / "data", Arguments{"--access-dir", folder_of("server")} + flags);
  }

  // "admin" has the first token.
  std::filesystem::path folder_of(const std::string& party) const {
    return files / "access" / party;
  }
  std::string secret_of(const std::string& party) const {
    const std::string line = read_file(folder_of(party) / "token");
    return line.substr(0, line.find('\n'));
  }
  std::string owners_socket() const { return "unix:" + (files / "data/admin.sock").string(); }

  ProgramResult as(const std::string& party, const Arguments& arguments) const {
    return run_kiln(Arguments{"--server", daemon->address(), "--credentials", folder_of(party)} +
                    arguments);
  }
  HttpAnswer get(const std::string& path, const std::string& secret, Arguments flags = {}) const {
    if (!secret.empty()) flags = flags + Arguments{"-H", "Authorization: Bearer " + secret};
    return http_get(daemon->url() + path,
                    flags + Arguments{"--cacert", folder_of("admin") / "ca.crt"});
  }

  // Gives the party a folder with a new token, and returns its id.
  std::string enrol(const std::string& party, const Arguments& flags,
                    const std::string& maker = "admin") const {
    const ProgramResult made =
        as(maker, Arguments{"token", "create", party, "--json", "--out", folder_of(party)} + flags);
    if (made.exit_code != 0) throw std::runtime_error(made.err);
    return column(made, "id").at(0);
  }

  std::string shader(int number) const {
    return files.write(absl::StrCat("shaders/", number, ".spvasm"), numbered_shader(number));
  }

  TempDir files;
  std::optional<PortDaemon> daemon;
};

}  // namespace kiln::test
