// What a job costs each part of a cluster: kiln_cluster_benchmark TARGET PATH...
//
// It compiles the shaders on one machine, and then through a front end, a worker node, three NATS
// servers and SeaweedFS. It counts CPU time, as all of them share this machine's cores.

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <iostream>
#include <numeric>
#include <set>

#include "tests/cluster/servers.h"
#include "tests/fleet/farm.h"
#include "tests/support/daemon_output.h"

namespace kiln::test {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr int kLoneJobs = 51;

// Of all its threads, and not of its children.
double cpu_ms(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0) return 0;
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

// Those of kilnd are its workers.
double children_cpu_ms(pid_t pid) {
  double total = 0;
  for (const auto& task :
       std::filesystem::directory_iterator(absl::StrCat("/proc/", pid, "/task"))) {
    std::istringstream children(cache::read_file(task.path() / "children").value_or(""));
    for (pid_t child = 0; children >> child;) total += cpu_ms(child);
  }
  return total;
}

struct Run {
  double jobs;
  // For each job.
  std::vector<double> cpu_ms;
  std::vector<std::string> digests;
};

Run measure(const Daemon& daemon, const Arguments& command, const std::vector<pid_t>& parts) {
  std::vector<double> spent(parts.size());
  std::ranges::transform(parts, spent.begin(), cpu_ms);
  const ProgramResult result = daemon.kiln(command);
  const std::vector<std::string> paths = column(result, "path");
  const std::vector<std::string> statuses = column(result, "status");
  if (paths.empty() || std::ranges::count(statuses, "error") != 0) {
    throw std::runtime_error("the compile failed: " + result.err);
  }
  const auto jobs = static_cast<double>(std::set(paths.begin(), paths.end()).size());
  for (size_t i = 0; i < parts.size(); ++i) spent[i] = (cpu_ms(parts[i]) - spent[i]) / jobs;
  return {jobs, spent, column(result, "sha256")};
}

// From the request to the answer, for a small new shader on an idle service.
double median_latency_ms(const Daemon& daemon, const std::string& target) {
  const TempDir folder;
  std::vector<double> times;
  for (int i = 0; i < kLoneJobs; ++i) {
    const std::string shader = folder.write("shader.spvasm", numbered_shader(i));
    const auto start = std::chrono::steady_clock::now();
    if (daemon.kiln({"compile", shader, "--target", target}).exit_code != 0) {
      throw std::runtime_error("a lone compile failed");
    }
    times.push_back(Milliseconds(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void print(const char* figure, double milliseconds) {
  std::cout << absl::StrFormat("%-52s%8.2f ms\n", figure, milliseconds);
}

void run(const std::string& target, const Arguments& paths) {
  Arguments command = {"compile", "--json", "--target", target};
  command.insert(command.end(), paths.begin(), paths.end());
  const Daemon alone({{"--workers", "2"}});
  const Run local = measure(alone, command, {alone.process().pid()});
  const double compiler_ms = children_cpu_ms(alone.process().pid()) / local.jobs;

  S3Server& s3 = S3Server::shared();
  const NatsServers nats(3);
  const std::string bucket = s3.setup_for(s3.make_path()).url;
  const auto setup_of = [&](const char* role) {
    return DaemonSetup{{"--role", role, "--workers", "2", "--nats", absl::StrJoin(nats.urls(), ","),
                        "--bucket", bucket, "--s3-credentials", s3.credentials()}};
  };
  const Daemon front(setup_of("front"));
  const Daemon worker(setup_of("worker"));
  std::vector<pid_t> parts = nats.pids();
  parts.insert(parts.end(), {front.process().pid(), worker.process().pid(), s3.pid()});
  const Run cluster = measure(front, command, parts);
  if (cluster.digests != local.digests) throw std::runtime_error("the binaries differ");

  const std::span servers = std::span(cluster.cpu_ms).first(3);
  std::cout << "CPU time for each of " << cluster.jobs << " jobs\n";
  print("The compiler", compiler_ms);
  print("kilnd on one machine", local.cpu_ms[0]);
  print("The busiest NATS server", std::ranges::max(servers));
  print("All three NATS servers", std::accumulate(servers.begin(), servers.end(), 0.0));
  print("The front end", cluster.cpu_ms[3]);
  print("kilnd on the worker node", cluster.cpu_ms[4]);
  print("SeaweedFS", cluster.cpu_ms[5]);
  std::cout << "Wall time of `kiln compile` for one new shader, the median of " << kLoneJobs
            << "\n";
  print("One machine", median_latency_ms(alone, target));
  print("The cluster", median_latency_ms(front, target));
}

}  // namespace
}  // namespace kiln::test

int main(int argc, char** argv) try {
  if (argc < 3 || !kiln::test::has_cluster_servers()) {
    throw std::runtime_error("give TARGET PATH..., and have nats-server and weed on PATH");
  }
  kiln::test::run(argv[1], {argv + 2, argv + argc});
} catch (const std::exception& failure) {
  std::cerr << failure.what() << "\n";
  return 1;
}
