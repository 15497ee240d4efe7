// From the structs of kiln.h to Kiln's own types. Bad arguments throw a Refusal.

#pragma once

#include <kiln.h>
#include <kiln/v1/service.pb.h>

#include <chrono>

#include "cache/key.h"
#include "cache/pack/trust.h"
#include "client/access/credentials.h"
#include "client/device/folder.h"
#include "proto/address.h"

namespace kiln::library {

struct Config {
  cache::Title title;
  // With its defaults filled in.
  v1::Target target;
  // A device with no home has none.
  std::optional<device::Folder> folder;
  std::vector<std::filesystem::path> packs;
  cache::Trust trust;
  std::vector<protocol::Address> servers;
  absl::StatusOr<client::Credentials> credentials = client::Credentials();
};

struct Query {
  // Of the raw file.
  cache::Digest module;
  v1::Selection selection;
  cache::ResolvedSettings settings;
  std::chrono::milliseconds timeout;
};

struct ProgramQuery {
  cache::Digest id;
  // Otherwise it is the digest of a module.
  bool is_alias = false;
};

Config read_config(const kiln_config* given);
Query read_query(const kiln_request* given, const v1::Target& target);
ProgramQuery read_program_query(const kiln_program_request* given);

}  // namespace kiln::library
