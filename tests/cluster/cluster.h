// Real daemons on real servers.

#pragma once

#include <absl/strings/str_join.h>

#include "tests/cluster/servers.h"
#include "tests/fleet/farm.h"
#include "tests/support/daemon_output.h"

namespace kiln::test {

class Cluster : public testing::Test {
 protected:
  static constexpr const char* kTarget = "mali-g610";

  void SetUp() override {
    SKIP_WITHOUT_CLUSTER_SERVERS();
    path = S3Server::shared().make_path();
    bucket_url = S3Server::shared().setup_for(path).url;
  }

  // It joins one NATS server, unless the test has started its own.
  Arguments flags_of(const std::string& role, Arguments flags = {}) {
    if (!nats) nats.emplace(1);
    flags.insert(flags.end(), {"--nats", absl::StrJoin(nats->urls(), ","), "--bucket", bucket_url,
                               "--s3-credentials", S3Server::shared().credentials(), "--role", role,
                               "--lease", lease, "--workers", "1", "--drain-time", "0"});
    return flags;
  }

  std::unique_ptr<cache::s3::Bucket> open_bucket() const {
    return cache::s3::Bucket::open(S3Server::shared().setup_for(path)).value();
  }

  // Returns their folder. No two folders have a shader in common.
  std::string write_shaders(const std::string& folder, int count) {
    for (int i = 0; i < count; ++i) {
      files.write(absl::StrCat(folder, "/", i, ".spvasm"), numbered_shader(++shaders_written_));
    }
    return files / folder;
  }

  static Arguments compile(const std::string& shaders) {
    return {"compile", shaders, "--target", kTarget, "--json"};
  }
  static Arguments publish(const std::string& release, const std::string& shaders) {
    return {"publish", release, shaders, "--target", kTarget, "--channel", "stable"};
  }
  static uint64_t stat(const Daemon& daemon, const char* field) {
    return json_lines(daemon.kiln({"stats", "--json"})).at(0).at(field);
  }

  // What a new device that trusts `keys` gets from the daemon.
  std::string pack_of(const Daemon& daemon, const std::string& keys, const Arguments& choice = {}) {
    const TempDir device;
    const auto on_device = [&](Arguments arguments) {
      arguments.insert(arguments.end(), {"--device-dir", device.path()});
      return daemon.kiln(arguments);
    };
    EXPECT_THAT(on_device({"trust", files.write("keys", keys)}), succeeds());
    Arguments sync = {"sync", "--target", kTarget};
    sync.insert(sync.end(), choice.begin(), choice.end());
    EXPECT_THAT(on_device(sync), succeeds());
    return read_file(column(on_device({"packs", "--json"}), "path").at(0));
  }

  TempDir files;
  std::string path;
  std::string bucket_url;
  std::string lease = "2";
  std::optional<NatsServers> nats;

 private:
  int shaders_written_ = 0;
};

}  // namespace kiln::test
