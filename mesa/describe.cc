#include "mesa/describe.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "cache/file.h"
#include "mesa/drivers.h"
#include "mesa/probe/survey.h"
#include "mesa/profile.h"
#include "mesa/scratch.h"

namespace kiln::mesa {
namespace {

constexpr unsigned kTimeLimitSeconds = 30;

[[noreturn]] void survey_as_child(const std::filesystem::path& scratch,
                                  const std::filesystem::path& result) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  alarm(kTimeLimitSeconds);
  // Drivers warn of their own standing, and of devices that are not theirs.
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  const std::string survey = survey_drivers(scratch).SerializeAsString();
  _exit(cache::replace_file(result, survey).ok() ? EXIT_SUCCESS : EXIT_FAILURE);
}

// The child starts no other program, so it has just the libraries that this one was given.
absl::StatusOr<internal::DriverSurvey> survey_apart() {
  const absl::StatusOr<Scratch> scratch = Scratch::make();
  if (!scratch.ok()) return scratch.status();
  const std::filesystem::path result = scratch->path() / "survey";
  const pid_t child = fork();
  if (child < 0) return absl::ErrnoToStatus(errno, "fork");
  if (child == 0) survey_as_child(scratch->path(), result);

  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (WIFSIGNALED(status)) {
    return absl::UnavailableError(WTERMSIG(status) == SIGALRM
                                      ? "a Vulkan driver hangs as it starts"
                                      : "a Vulkan driver crashes as it starts");
  }
  const absl::StatusOr<std::string> bytes = cache::read_file(result);
  internal::DriverSurvey survey;
  if (bytes.ok() && survey.ParseFromString(*bytes)) return survey;
  return absl::UnavailableError("the Vulkan drivers could not be examined");
}

}  // namespace

absl::StatusOr<Description> describe_drivers() {
  const absl::StatusOr<internal::DriverSurvey> survey = survey_apart();
  if (!survey.ok()) return survey.status();
  Description description{
      .passed_over = {survey->passed_over().begin(), survey->passed_over().end()}};
  auto& profiles = description.profiles;
  for (const v1::DriverProfile& profile : survey->profiles()) {
    const auto is_same = [&](const auto& other) {
      return profile_digest(other) == profile_digest(profile);
    };
    if (const absl::Status status = check_profile(profile); !status.ok()) {
      description.passed_over.push_back(
          absl::StrCat(profile.identity().device_name(), ": ", status.message()));
    } else if (std::ranges::none_of(profiles, is_same)) {
      const auto first_on_cpu =
          std::ranges::find_if(profiles, runs_on_cpu, &v1::DriverProfile::driver);
      profiles.insert(first_on_cpu, profile);
    }
  }
  return description;
}

}  // namespace kiln::mesa
