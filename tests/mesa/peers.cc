#include "tests/mesa/peers.h"

#include <sstream>
#include <stdexcept>

#include "mesa/drivers.h"
#include "mesa/shim/interpose.h"
#include "tests/support/test_data.h"
#include "vulkan/split.h"

namespace kiln::test {

namespace fs = std::filesystem;

fs::path peer_trees() { return test_data_dir() / "peers"; }
fs::path peers_script() { return shared_path("peers/run"); }
fs::path mesa_programs() { return KILN_MESA_PROGRAMS; }

std::vector<internal::ReplayRequest> requests_in(std::span<const fs::path> captures) {
  std::vector<internal::ReplayRequest> requests;
  for (const fs::path& capture : captures) {
    vulkan::Splitter splitter = vulkan::Splitter::open({&capture, 1}).value();
    splitter.for_each([&](const vulkan::CapturedPipeline& captured) {
      if (!captured.pipeline.ok()) return;
      internal::ReplayRequest& request = requests.emplace_back();
      request.set_pipeline(captured.pipeline->description);
      for (const cache::Digest& digest : captured.pipeline->modules) {
        auto& module = *request.add_modules();
        module.set_digest(digest.bytes());
        module.set_code(splitter.module(digest).value());
      }
    });
  }
  return requests;
}

MesaDevice MesaDevice::peer(const std::string& name, Environment environment) {
  const bool is_emulated = name.starts_with("panvk");
  const std::string player = is_emulated ? KILN_AARCH64_PLAYER : KILN_PLAYER;
  MesaDevice device;
  device.command_ = {peers_script(), name, "--prog", player};
  device.environment_ = std::move(environment);
  device.exists_ = !player.empty() && fs::exists(peers_script()) &&
                   fs::exists(peer_trees() / (is_emulated ? "arm64" : "amd64") / "VERSION");
  return device;
}

MesaDevice MesaDevice::stock(const std::string& driver, const fs::path& hardware,
                             Environment environment) {
  const std::string architecture(mesa::kOwnArchitecture);
  MesaDevice device;
  device.command_ = {KILN_PLAYER};
  device.environment_ = std::move(environment);
  if (!hardware.empty()) {
    const fs::path shim = mesa_programs() / architecture / "drm-shim.so";
    device.command_ = {"env", "LD_PRELOAD=" + shim.string(), KILN_PLAYER};
    device.environment_[mesa::kProfileVariable] = hardware;
  }
  for (const std::string& ending : {"." + architecture + ".json", std::string(".json")}) {
    const std::string manifest = "/usr/share/vulkan/icd.d/" + driver + "_icd";
    if (!fs::exists(manifest + ending)) continue;
    device.environment_["VK_ICD_FILENAMES"] = manifest + ending;
    device.exists_ = true;
  }
  device.environment_["NODEVICE_SELECT"] = "1";
  return device;
}

std::string MesaDevice::run(std::vector<std::string> wrapper,
                            const std::vector<std::string>& arguments,
                            Environment environment) const {
  wrapper.insert(wrapper.end(), command_.begin(), command_.end());
  wrapper.insert(wrapper.end(), arguments.begin(), arguments.end());
  environment.insert(environment_.begin(), environment_.end());
  const ProgramResult result = run_program(wrapper, environment);
  if (result.exit_code != 0)
    throw std::runtime_error("the player left with " + std::to_string(result.exit_code) + ": " +
                             result.err);
  return result.out;
}

internal::DriverSurvey MesaDevice::survey() const {
  const TempDir scratch;
  internal::DriverSurvey survey;
  if (!survey.ParseFromString(run({}, {"survey", scratch.path()}, {})))
    throw std::runtime_error("the player wrote no survey");
  return survey;
}

v1::DriverProfile MesaDevice::profile() const {
  const internal::DriverSurvey found = survey();
  if (found.profiles_size() != 1)
    throw std::runtime_error("not one profile: " + found.DebugString());
  return found.profiles(0);
}

Verdicts MesaDevice::play(const std::string& mode,
                          std::span<const internal::ReplayRequest> requests,
                          const Environment& environment, std::vector<std::string> wrapper) const {
  const TempDir folder;
  std::vector<std::string> arguments = {mode};
  for (const internal::ReplayRequest& request : requests)
    arguments.push_back(
        folder.write(std::to_string(arguments.size()), request.SerializeAsString()));
  std::istringstream lines(run(std::move(wrapper), arguments, environment));
  Verdicts verdicts;
  for (int verdict = 0; lines >> verdict;) ++verdicts[static_cast<vulkan::Verdict>(verdict)];
  return verdicts;
}

Verdicts MesaDevice::look_up(std::span<const internal::ReplayRequest> requests,
                             const Environment& environment,
                             std::vector<std::string> wrapper) const {
  return play("hit", requests, environment, std::move(wrapper));
}

Verdicts MesaDevice::create(std::span<const internal::ReplayRequest> requests,
                            const Environment& environment) const {
  return play("create", requests, environment, {});
}

}  // namespace kiln::test
