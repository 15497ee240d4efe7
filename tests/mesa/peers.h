// Devices for tests: a Mesa driver over some shim, in processes that know nothing of the farm.

#pragma once

#include <kiln/internal/replay.pb.h>

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "tests/support/program.h"
#include "vulkan/replay/replayer.h"

namespace kiln::test {

// The folder of the peers' two trees, for a shelf. Skip without it, and without peers_script().
std::filesystem::path peer_trees();
std::filesystem::path peers_script();
// Kiln's jail, hosts and shims, as built.
std::filesystem::path mesa_programs();

// Each pipeline of the captures that Kiln can read.
std::vector<internal::ReplayRequest> requests_in(std::span<const std::filesystem::path> captures);

using Verdicts = std::map<vulkan::Verdict, int>;

class MesaDevice {
 public:
  // Such as "anv-tgl", "panvk-g610" or "lavapipe": Mesa 26.1 over the peers' own shims.
  static MesaDevice peer(const std::string& name, Environment environment = {});
  // This machine's Mesa. `driver` is "lvp", "intel" or "intel_hasvk". With a file that holds a
  // profile, Kiln's shim shows it that hardware.
  static MesaDevice stock(const std::string& driver, const std::filesystem::path& hardware = {},
                          Environment environment = {});

  // False if this machine lacks the driver, or the means to run it.
  bool exists() const { return exists_; }

  internal::DriverSurvey survey() const;
  // Throws unless there is just one.
  v1::DriverProfile profile() const;

  // In a new process, under FAIL_ON_PIPELINE_COMPILE_REQUIRED. `wrapper`, such as `kiln exec --`,
  // goes in front of its command.
  Verdicts look_up(std::span<const internal::ReplayRequest> requests,
                   const Environment& environment, std::vector<std::string> wrapper = {}) const;
  // The same, but it compiles what it must. On lavapipe it also draws or dispatches.
  Verdicts create(std::span<const internal::ReplayRequest> requests,
                  const Environment& environment) const;

 private:
  Verdicts play(const std::string& mode, std::span<const internal::ReplayRequest> requests,
                const Environment& environment, std::vector<std::string> wrapper) const;
  std::string run(std::vector<std::string> wrapper, const std::vector<std::string>& arguments,
                  Environment environment) const;

  std::vector<std::string> command_;
  Environment environment_;
  bool exists_ = false;
};

}  // namespace kiln::test
