#include "client/libkiln/remote.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_join.h>
#include <dlfcn.h>

#include <csignal>

#include "cache/file.h"
#include "proto/protocol.h"

namespace kiln::library {
namespace {

namespace fs = std::filesystem;

// A program's record holds its module, besides the binary.
constexpr size_t kMaxPackBytes = 2 * protocol::kMaxModuleBytes;

fs::path module_path() {
  Dl_info library{};
  if (dladdr(&kMaxPackBytes, &library) == 0) return {};
  std::error_code error;
  const fs::path path = fs::canonical(library.dli_fname, error);
  return error ? fs::path() : path.parent_path() / KILN_LINK_MODULE;
}

absl::StatusOr<std::vector<std::unique_ptr<Link>>> load_links(
    const fs::path& path, const std::vector<protocol::Address>& addresses,
    const client::Credentials& credentials) {
  if (path.empty()) return absl::UnavailableError("libkiln cannot find its own file");
  void* const module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void* const entry = module == nullptr ? nullptr : dlsym(module, "kiln_new_link");
  if (entry == nullptr) return absl::UnavailableError(dlerror());
  std::vector<std::unique_ptr<Link>> links;
  for (const protocol::Address& address : addresses) {
    const std::string uri = address.uri();
    links.emplace_back(reinterpret_cast<decltype(&kiln_new_link)>(entry)(
        {.uri = uri.c_str(),
         .is_local = address.is_local(),
         .uses_tls = client::uses_tls(address, credentials),
         .credentials = credentials}));
  }
  return links;
}

// The host's signals are not for that thread, nor for those that it starts.
auto run_without_signals(auto work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  return std::async(std::launch::async, std::move(work));
}

absl::StatusOr<cache::Pack> open_pack(std::string bytes, const v1::PackPiece& receipt,
                                      cache::Trust trust) {
  const absl::StatusOr<cache::PackFile> file = cache::PackFile::from_bytes(std::move(bytes));
  if (!file.ok()) return file.status();
  absl::StatusOr<cache::Pack> pack = cache::Pack::open(*file, trust.keys);
  if (!absl::IsPermissionDenied(pack.status())) return pack;
  // The daemon may have rotated its keys since the last sync.
  for (const v1::Signed& change : receipt.key_changes()) trust.follow(change);
  return cache::Pack::open(*file, trust.keys);
}

}  // namespace

Remote::Remote(std::vector<protocol::Address> addresses,
               absl::StatusOr<client::Credentials> credentials)
    : addresses_(std::move(addresses)),
      credentials_(std::move(credentials)),
      module_(module_path()) {}

Remote::Answer Remote::obtain(const v1::ObtainRequest& request, cache::Trust trust,
                              Deadline deadline) {
  std::optional<v1::PackPiece> receipt;
  std::string bytes;
  const auto take = [&](std::string_view message) {
    v1::PackPiece piece;
    if (!piece.ParseFromString(message) || bytes.size() + piece.bytes().size() > kMaxPackBytes) {
      return absl::DataLossError("the answer is not a pack");
    }
    bytes += piece.bytes();
    if (!receipt) receipt = std::move(piece);
    return absl::OkStatus();
  };
  const absl::Status status =
      call("/kiln.v1.Devices/Obtain", request.SerializeAsString(), deadline, take);
  absl::StatusOr<cache::Pack> pack =
      status.ok() ? open_pack(std::move(bytes), receipt.value_or(v1::PackPiece()), std::move(trust))
                  : status;
  if (!pack.ok()) pack = about(pack.status());
  return {.is_counted = receipt.has_value(), .pack = std::move(pack)};
}

absl::Status Remote::report(const v1::Usage& usage, Deadline deadline) {
  return about(call("/kiln.v1.Devices/Report", usage.SerializeAsString(), deadline,
                    [](std::string_view) { return absl::OkStatus(); }));
}

absl::Status Remote::about(const absl::Status& status) const {
  const auto append_text = [](std::string* out, const auto& address) { *out += address.text(); };
  return cache::about("kilnd at " + absl::StrJoin(addresses_, ",", append_text), status);
}

absl::Status Remote::call(const char* method, const std::string& request, Deadline deadline,
                          absl::FunctionRef<absl::Status(std::string_view)> take) {
  if (!credentials_.ok()) return absl::UnavailableError(credentials_.status().message());
  // Loading takes longer than a frame, so it must not hold the caller past its deadline.
  std::call_once(load_, [&] {
    links_ = run_without_signals([this] { return load_links(module_, addresses_, *credentials_); });
  });
  const auto links = links_;
  absl::Status late = absl::DeadlineExceededError("there was no answer in time");
  if (links.wait_until(deadline) != std::future_status::ready) return late;
  if (!links.get().ok()) return links.get().status();

  bool has_answered = false;
  const auto note_and_take = [&](std::string_view message) {
    has_answered = true;
    return take(message);
  };
  absl::Status status;
  for (size_t tries = 0, index = current_; tries < addresses_.size(); ++tries) {
    status = (*links.get())[index]->call(method, request, deadline, note_and_take);
    if (has_answered || !(absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status))) break;
    current_ = index = (index + 1) % addresses_.size();
    if (absl::IsDeadlineExceeded(status)) break;
  }
  return absl::IsDeadlineExceeded(status) ? late : status;
}

}  // namespace kiln::library
