#include "server/config.h"

#include <absl/strings/str_cat.h>
#include <sched.h>

#include "cache/number_flags.h"
#include "cache/process.h"
#include "deploy/manual/manual.h"
#include "server/config_file.h"

namespace kiln::server {
namespace {

constexpr const char* kLastManSections = R"(.SH SIGNALS
SIGTERM lets running calls finish first. SIGINT, or a second signal, cancels them.
.SH FILES
.TP
.I /etc/kiln/kilnd.toml
The configuration of the systemd unit.
.SH SEE ALSO
.BR kiln (1),
and the manual in
.IR /usr/share/doc/kiln .
)";

size_t count_usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

template <typename Duration>
CLI::Option* add_seconds(CLI::App& app, const std::string& name, Duration& time,
                         const std::string& description) {
  const auto set = [&time](double seconds) { time = Seconds(seconds); };
  CLI::Option* const flag = app.add_option_function<double>(name, set, description);
  if constexpr (requires { time.count(); }) flag->default_str(absl::StrCat(time.count()));
  return flag->type_name("SECONDS");
}

CLI::Option* add_address(CLI::App& app, const std::string& name, auto& address,
                         const std::string& description) {
  const auto set = [name, &address](const std::string& text) {
    const absl::StatusOr<protocol::Address> parsed = protocol::Address::parse(text);
    if (!parsed.ok()) throw CLI::ValidationError(name, std::string(parsed.status().message()));
    address = *parsed;
  };
  return app.add_option_function<std::string>(name, set, description)->type_name("ADDR");
}

CLI::Option* add_file(CLI::App& app, const std::string& name, std::filesystem::path& path,
                      const std::string& description) {
  return app.add_option(name, path, description)->type_name("FILE");
}

void declare_service(CLI::App& app, Config& config) {
  app.add_option("--data-dir", config.daemon.data_dir, "The folder of the store; made if absent")
      ->type_name("DIR")
      ->required();
  add_address(app, "--listen", config.daemon.listen,
              "unix:PATH or HOST:PORT; default: kilnd.sock in the data folder");
  add_address(app, "--http", config.daemon.http, "Serve the dashboard, metrics and health here")
      ->type_name("HOST:PORT");
  cache::add_size(app, "--max-size", config.daemon.max_bytes,
                  "Collect the store when its files pass this")
      ->run_callback_for_default()
      ->default_val("20GB");
  add_seconds(app, "--idle-exit", config.idle_exit, "Leave after this long with no client")
      ->check(CLI::Range(0.001, 1e9));
  add_seconds(app, "--drain-time", config.drain_time, "How long calls may go on after SIGTERM")
      ->check(CLI::Range(0.0, 86400.0));
  add_seconds(app, "--stall-time", config.daemon.stall_time,
              "Cancel a call whose client neither sends nor reads for this long")
      ->check(CLI::Range(0.1, 1e9));
  app.add_option("--log-level", config.log_level, "What to log to standard error")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}))
      ->capture_default_str();
  app.add_option("--log-format", config.log_format, "How to write the log")
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str();
}

void declare_workers(CLI::App& app, DaemonOptions& options) {
  options.workers = count_usable_cores();
  options.worker.program = cache::sibling_program("kiln-worker");
  app.add_option("--workers", options.workers, "Worker processes; default: one for each core")
      ->check(CLI::Range(1, 4096));
  add_seconds(app, "--time-limit", options.worker.time_limit, "How long one compile may take")
      ->check(CLI::Range(0.001, 1e9));
  app.add_option("--memory-limit", options.worker.memory_limit_mib, "MiB that one worker may use")
      ->check(CLI::Range(128, 1 << 24))
      ->capture_default_str();
  const auto set_priority = [&options](const std::string& name) {
    options.worker.priority = name == "idle" ? CpuPriority::kIdle : CpuPriority::kNormal;
  };
  app.add_option_function<std::string>(
         "--worker-priority", set_priority,
         "Whether compiles give way to all else; default: idle if --listen is a port")
      ->check(CLI::IsMember({"idle", "normal"}));
}

void declare_mesa(CLI::App& app, MesaOptions& options) {
  app.add_option("--mesa-drivers", options.drivers,
                 "A tree of Mesa's unpacked packages, such as /, or a folder of trees")
      ->type_name("DIR");
  app.add_option("--mesa-keep-days", options.keep_days,
                 "Retire a driver profile this long after a device last used it")
      ->check(CLI::Range(0.00001, 36500.0))
      ->type_name("DAYS")
      ->capture_default_str();
  app.add_option("--max-captured", options.max_captured,
                 "The pipelines that devices may send for one release")
      ->capture_default_str();
  app.add_flag("--mesa-without-landlock", options.without_landlock,
               "Run drivers although the kernel cannot confine their files");
}

void declare_access(CLI::App& app, AccessOptions& options) {
  app.add_option("--access-dir", options.folder,
                 "The server's folder from `kiln secure`: turns on TLS and tokens")
      ->type_name("DIR");
  add_file(app, "--tls-cert", options.certificate, "The ports' certificate and its chain, in PEM");
  add_file(app, "--tls-key", options.key, "That certificate's key");
  add_file(app, "--client-ca", options.client_authorities,
           "Clients must also show a certificate that this has signed");
  app.add_flag("--require-tokens", options.requires_tokens,
               "Even your own user needs a token, except on admin.sock in the data folder");
  add_file(app, "--first-token", options.first_token, "The SHA-256 of an administrator's token");
}

void declare_cluster(CLI::App& app, ClusterOptions& options) {
  using enum ClusterOptions::Role;
  app.add_option("--nats", options.nats_servers,
                 "NATS servers, as nats://HOST:PORT or tls://HOST:PORT")
      ->delimiter(',')
      ->type_name("URL")
      ->excludes("--idle-exit");
  app.add_option("--bucket", options.bucket,
                 "The S3 bucket, as http[s]://HOST[:PORT]/BUCKET[/PREFIX]")
      ->type_name("URL");
  const auto set_role = [&options](const std::string& role) {
    options.role = role == "front" ? kFrontEnd : role == "worker" ? kWorker : kBoth;
  };
  app.add_option_function<std::string>("--role", set_role,
                                       "Whether this node serves clients, takes jobs, or both")
      ->check(CLI::IsMember({"front", "worker", "both"}))
      ->default_str("both");
  app.add_option("--cluster-name", options.name, "Keeps clusters apart in one NATS account")
      ->type_name("NAME")
      ->capture_default_str();
  add_seconds(app, "--lease", options.lease, "How long a silent node keeps its jobs and locks")
      ->check(CLI::Range(2.0, 3600.0));
  app.add_option("--tries", options.tries,
                 "How often a job is given to a node that then goes silent")
      ->check(CLI::Range(2, 100))
      ->capture_default_str();
  add_file(app, "--nats-credentials", options.nats_credentials,
           "A .creds file, or one line of USER:PASSWORD");
  add_file(app, "--nats-ca", options.nats_authorities, "Who signs NATS's certificates");
  app.add_option("--nats-replicas", options.nats_replicas,
                 "Copies of each new stream; default: 3 if NATS is a cluster, else 1")
      ->check(CLI::Range(1, 5));
  app.add_option("--s3-region", options.s3_region, "The bucket's region")
      ->type_name("NAME")
      ->capture_default_str();
  add_file(app, "--s3-credentials", options.s3_credentials,
           "As ~/.aws/credentials; default: AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  add_file(app, "--s3-ca", options.s3_authorities, "Who signs the bucket's certificate");
}

void declare_flags(CLI::App& app, Config& config) {
  declare_service(app, config);
  app.option_defaults()->group("Workers");
  declare_workers(app, config.daemon);
  app.option_defaults()->group("Mesa's drivers");
  declare_mesa(app, config.daemon.mesa);
  app.option_defaults()->group("Access");
  declare_access(app, config.daemon.access);
  app.option_defaults()->group("A cluster");
  declare_cluster(app, config.daemon.cluster);
}

// A number that was meant as GB, or 0 for no limit, would have every result collected.
void check_max_size(uint64_t bytes) {
  if (bytes < 100'000)
    throw CLI::ValidationError("--max-size", "is under 100kB; give a unit, as in 20GB");
}

void listen_in_data_dir(DaemonOptions& options) {
  const auto address =
      protocol::Address::parse("unix:" + (options.data_dir / "kilnd.sock").string());
  if (!address.ok())
    throw CLI::ValidationError("--listen", std::string(address.status().message()));
  options.listen = *address;
}

}  // namespace

std::variant<Config, EarlyExit> read_config(int argc, char** argv) {
  Config config;
  CLI::App app("Kiln's daemon: compiles shaders, stores the results and serves them.", "kilnd");
  app.set_version_flag("--version", "kilnd " KILN_VERSION);
  declare_config_file(app);
  bool only_check = false;
  app.add_flag("--check-config", only_check, "Read the flags and the file, and start nothing")
      ->configurable(false);
  declare_flags(app, config);
  cache::read_numbers_strictly(app);
  if (deploy::asks_for_manual(argc, argv)) {
    std::cout << deploy::answer_from_manual(app, {8, kLastManSections}, argc, argv);
    return EarlyExit::kSuccess;
  }
  try {
    app.parse(argc, argv);
    check_max_size(config.daemon.max_bytes);
    if (app.count("--listen") == 0) listen_in_data_dir(config.daemon);
    // A Unix socket's clients run on this machine, and could starve the compiles they wait for.
    if (app.count("--worker-priority") == 0 && !config.daemon.listen.is_unix())
      config.daemon.worker.priority = CpuPriority::kIdle;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EarlyExit::kSuccess : EarlyExit::kUsage;
  }
  if (only_check) return EarlyExit::kSuccess;
  return config;
}

}  // namespace kiln::server
