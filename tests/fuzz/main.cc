// kiln_fuzz: every fuzz target, in one program. scripts/fuzz.py runs it.
//
//   --target=NAME --try=N SAMPLE...     checks the seeds, and N mutations that are always the same
//   --target=NAME --seeds=DIR SAMPLE... writes the seeds
//   --target=NAME --replay FILE...      checks these inputs
//   --target=NAME --faults=DIR ...      libFuzzer, with its own flags; only in the asan preset

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <sys/time.h>

#include <csignal>
#include <ctime>
#include <iostream>
#include <set>

#include "cache/digest.h"
#include "tests/fuzz/target.h"
#include "tests/support/files.h"

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" [[gnu::weak]] int LLVMFuzzerRunDriver(int* argc, char*** argv,
                                                 int (*check)(const uint8_t*, size_t));
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed);
// NOLINTEND(readability-identifier-naming)

namespace kiln::fuzz {
namespace {

// In CPU time, as libFuzzer's own limit would fire on a busy machine. An input that takes longer
// than the first is not kept, and one that passes the second counts as a hang.
constexpr std::clock_t kSlowTicks = CLOCKS_PER_SEC / 2;
constexpr time_t kHangSeconds = 10;

// libFuzzer's callbacks take no state.
struct Campaign {
  const Target* target = nullptr;
  std::filesystem::path faults;
  std::set<std::string> kinds_of_fault;
  std::array<std::string, 256> donors;
} campaign;

std::string name_for(const std::string& input) {
  return cache::Digest::of(input).hex().substr(0, 16);
}

// Empty if all is well.
std::string find_fault(const Target& target, const std::string& input, size_t& accepted) {
  try {
    accepted += target.check(input) == Reach::kAccepted ? 1 : 0;
    return "";
  } catch (const std::exception& fault) {
    return fault.what();
  }
}

// A broken property harms nothing, so the first input of each kind is saved and the search goes on.
int check_for_libfuzzer(const uint8_t* data, size_t size) {
  constexpr int kLeaveOut = -1;
  const std::string input(data, data + size);
  const std::clock_t start = std::clock();
  const itimerval limit{.it_value = {.tv_sec = kHangSeconds}};
  setitimer(ITIMER_PROF, &limit, nullptr);
  size_t accepted = 0;
  const std::string fault = find_fault(*campaign.target, input, accepted);
  if (accepted != 0) Dice(input).pick(campaign.donors) = input;
  if (fault.empty()) return std::clock() - start > kSlowTicks ? kLeaveOut : 0;

  std::string kind = fault.substr(0, 100);
  std::erase_if(kind, absl::ascii_isdigit);
  if (campaign.kinds_of_fault.insert(kind).second) {
    const std::filesystem::path path = campaign.faults / ("property-" + name_for(input));
    test::write_file(path, input);
    std::cerr << "FAULT " << path.string() << ": " << fault << "\n";
  }
  return kLeaveOut;
}

int try_inputs(const Target& target, Seeds inputs, size_t mutations) {
  Dice dice(uint64_t{1});
  const size_t seeds = inputs.size();
  size_t accepted = 0;
  size_t faults = 0;
  for (size_t run = 0; run < seeds + mutations && seeds != 0; ++run) {
    std::string input = run < seeds ? inputs[run] : dice.pick(inputs);
    if (run >= seeds) target.mutate(input, dice.pick(inputs), dice);
    const size_t before = accepted;
    if (const std::string fault = find_fault(target, input, accepted); !fault.empty()) {
      std::cout << "input " << run << ": " << fault << "\n";
      ++faults;
    }
    if (run >= seeds && accepted != before) inputs.push_back(input);
  }
  target.finish();
  std::cout << seeds << " inputs and " << mutations << " mutations: " << accepted << " accepted, "
            << faults << " faults\n";
  // If no mutation gets past the parser, the target has rotted.
  return faults == 0 && (mutations == 0 || inputs.size() > seeds) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int run(int argc, char** argv) {
  std::map<std::string, std::string> flags;
  std::vector<std::filesystem::path> files;
  for (const absl::string_view word : std::span(argv + 1, argc - 1)) {
    if (word.substr(0, 2) == "--") flags.insert(absl::StrSplit(word, absl::MaxSplits('=', 1)));
    if (word.substr(0, 1) != "-") files.emplace_back(std::string(word));
  }
  for (const Target* target :
       {&kSpirv, &kIrText, &kIrBinary, &kBinary, &kFoz, &kPack, &kRequests}) {
    if (flags["--target"] == target->name) campaign.target = target;
  }
  require(campaign.target != nullptr, "--target names no target");
  const Target& target = *campaign.target;
  if (flags.contains("--try"))
    return try_inputs(target, target.make_seeds(files), std::stoul(flags["--try"]));
  if (flags.contains("--replay")) {
    Seeds inputs(files.size());
    std::ranges::transform(files, inputs.begin(), test::read_file);
    return try_inputs(target, inputs, 0);
  }
  if (flags.contains("--seeds")) {
    for (const std::string& seed : target.make_seeds(files))
      test::write_file(std::filesystem::path(flags["--seeds"]) / name_for(seed), seed);
    return EXIT_SUCCESS;
  }
  require(LLVMFuzzerRunDriver != nullptr, "only the asan preset links libFuzzer");
  campaign.faults = flags["--faults"];
  std::signal(SIGPROF, [](int) { std::abort(); });
  return LLVMFuzzerRunDriver(&argc, &argv, check_for_libfuzzer);
}

}  // namespace

Seeds written_seeds(const std::string& name) {
  return absl::StrSplit(test::read_file(KILN_SOURCE_DIR "/tests/fuzz/seeds/" + name + ".txt"),
                        "\n\n");
}

}  // namespace kiln::fuzz

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  using namespace kiln::fuzz;
  Dice dice(seed);
  std::string input(data, data + size);
  const std::string& donor = dice.pick(campaign.donors);
  campaign.target->mutate(input, donor.empty() ? std::string(input) : donor, dice);
  return input.copy(reinterpret_cast<char*>(data), room);
}

int main(int argc, char** argv) {
  try {
    return kiln::fuzz::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "kiln_fuzz: " << error.what() << "\n";
    return EXIT_FAILURE;
  }
}
