// Plays the part of a device's programs, on whatever driver the Vulkan loader finds. Unlike `kiln`
// and `kiln-replay`, it also builds for an emulated CPU.
//
//   player survey FOLDER         writes a DriverSurvey to standard output
//   player hit|create FILE...    makes each file's ReplayRequest, and prints its verdict's number

#include <dlfcn.h>

#include <fstream>
#include <iostream>
#include <span>
#include <sstream>

#include "mesa/host/modules.h"
#include "mesa/probe/survey.h"

int main(int count, char** arguments) {
  using namespace kiln;
  if (count < 3) return 2;
  const std::string_view mode = arguments[1];
  if (mode == "survey") {
    std::cout << mesa::survey_drivers(arguments[2]).SerializeAsString();
    return 0;
  }
  void* loader = dlopen("libvulkan.so.1", RTLD_NOW);
  if (!loader) return 1;
  vulkan::Replayer replayer(
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(loader, "vkGetInstanceProcAddr")));
  for (const char* path : std::span(arguments, count).subspan(2)) {
    std::ostringstream bytes;
    internal::ReplayRequest request;
    if (!(bytes << std::ifstream(path).rdbuf()) || !request.ParseFromString(bytes.str())) return 1;
    const vulkan::Outcome outcome = replayer.replay(request.pipeline(), mesa::modules_in(request),
                                                    {.only_if_cached = mode == "hit"});
    std::cout << static_cast<int>(outcome.verdict) << '\n';
  }
}
