#include "client/libkiln/arguments.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cstring>

#include "cache/pack/program_alias.h"
#include "client/vulkan_stage.h"
#include "compiler_core/opencl_c/options.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/presets.h"
#include "proto/protocol.h"

namespace kiln::library {
namespace {

namespace fs = std::filesystem;

template <typename Value>
Value require(absl::StatusOr<Value> value) {
  if (!value.ok()) refuse_invalid(std::string(value.status().message()));
  return *std::move(value);
}

// The caller's struct may be of an older version or a newer.
template <typename Struct>
Struct read_struct(const Struct* given, const char* name) {
  static_assert(std::has_unique_object_representations_v<Struct>,
                "a later field could land in padding that older callers leave unset");
  constexpr size_t kMaxSize = 4096;
  if (given == nullptr) refuse_invalid(absl::StrCat("the ", name, " is NULL"));
  const size_t size = given->size;
  if (size < sizeof size || size > kMaxSize || size % alignof(Struct) != 0) {
    refuse_invalid(absl::StrCat("the size of the ", name, " is ", size, "; use sizeof"));
  }
  const std::string_view bytes(reinterpret_cast<const char*>(given), size);
  if (bytes.find_first_not_of('\0', sizeof(Struct)) != std::string_view::npos) {
    refuse_invalid(absl::StrCat("the ", name, " sets a field that this libkiln is too old for"));
  }
  Struct read{};
  bytes.copy(reinterpret_cast<char*>(&read), sizeof read);
  return read;
}

template <typename Item>
std::span<const Item> read_array(const Item* items, size_t count, const char* name) {
  constexpr size_t kMaxItems = 65536;
  if (items == nullptr && count != 0) refuse_invalid(absl::StrCat("the ", name, " are NULL"));
  if (count > kMaxItems) refuse_invalid(absl::StrCat("there are over ", kMaxItems, " ", name));
  return {items, count};
}

std::string_view read_bytes(const void* bytes, size_t size, const char* name) {
  if (bytes == nullptr && size != 0) refuse_invalid(absl::StrCat("the ", name, " is NULL"));
  if (size > protocol::kMaxModuleBytes) {
    refuse_invalid(
        absl::StrCat("the ", name, " has over ", protocol::kMaxModuleBytes >> 20, " MiB"));
  }
  return {static_cast<const char*>(bytes), size};
}

std::string or_empty(const char* text) { return text == nullptr ? "" : text; }

std::string read_name(const char* text, const char* name) {
  std::string read = or_empty(text);
  if (!protocol::is_utf8(read)) refuse_invalid(absl::StrCat("the ", name, " is not UTF-8"));
  return read;
}

const char* or_variable(const char* text, const char* variable) {
  return text != nullptr ? text : secure_getenv(variable);
}

v1::Target read_target(const kiln_config& config) {
  v1::Target target = require(find_preset(or_empty(config.target)));
  if (config.cpu_lanes != 0) {
    if (!target.has_cpu()) refuse_invalid("cpu_lanes is only for a CPU target");
    target.mutable_cpu()->set_lanes(std::min<size_t>(config.cpu_lanes, UINT32_MAX));
  }
  return require(cache::resolve_target(target));
}

v1::Stage read_stage(uint32_t bit) {
  const v1::Stage stage = client::stage_of_bit(bit);
  if (bit != 0 && stage == v1::STAGE_UNSPECIFIED) {
    refuse_invalid(absl::StrCat("the stage ", bit, " is no KILN_STAGE_ value"));
  }
  return stage;
}

void read_constants(const kiln_constants& given, v1::Selection& selection) {
  const std::string_view data = read_bytes(given.data, given.data_size, "constants' data");
  for (const kiln_constant& entry : read_array(given.entries, given.count, "constants")) {
    if (entry.size == 0) continue;
    uint64_t bits = 0;
    if (entry.size > sizeof bits || entry.offset + entry.size > data.size()) {
      refuse_invalid(
          absl::StrCat("constant ", entry.id, " has over 8 bytes, or lies outside the data"));
    }
    std::memcpy(&bits, data.data() + entry.offset, entry.size);
    v1::Constant& constant = *selection.add_constants();
    constant.set_id(entry.id);
    constant.set_bits(bits);
  }
}

void read_options(const kiln_options& given, v1::CompileOptions& options) {
  if (given.reserved != 0) refuse_invalid("the reserved field of the kiln_options is set");
  options.set_skip_optimisation(given.skip_optimisation != 0);
  options.set_packed_uniforms(given.packed_uniforms != 0);
  options.set_avoid_aos(given.avoid_aos != 0);
  options.set_max_registers(given.max_registers);
  options.set_rounded_division(given.rounded_division != 0);
  options.set_preprocessed_ir(given.preprocessed_ir != 0);
  options.set_simd_width(given.simd_width);
}

void read_state(const kiln_state& given, v1::PipelineState& state) {
  if (given.reserved != 0) refuse_invalid("the reserved field of the kiln_state is set");
  if (given.robust_access > KILN_ROBUST_ON)
    refuse_invalid("robust_access is no KILN_ROBUST_ value");
  if (given.patch_domain > KILN_DOMAIN_ISOLINES) {
    refuse_invalid("patch_domain is no KILN_DOMAIN_ value");
  }
  if (given.robust_access != KILN_ROBUST_DEFAULT) {
    state.set_robust_access(given.robust_access == KILN_ROBUST_ON);
  }
  state.set_samples(given.samples);
  if (std::ranges::max(given.workgroup_size) != 0) {
    for (const uint32_t extent : given.workgroup_size) state.add_workgroup_size(extent);
  }
  for (const uint32_t format :
       read_array(given.colour_formats, given.colour_format_count, "colour formats")) {
    state.add_colour_formats(format);
  }
  for (const kiln_tile_input& input :
       read_array(given.tile_inputs, given.tile_input_count, "tile inputs")) {
    v1::TileInput& added = *state.add_tile_inputs();
    added.set_set(input.set);
    added.set_binding(input.binding);
    added.set_attachment(input.attachment);
  }
  state.set_draws_points(given.draws_points != 0);
  state.set_transform_feedback(given.transform_feedback != 0);
  state.set_linear_varyings(given.linear_varyings);
  state.set_patch_vertices(given.patch_vertices);
  state.set_patch_domain(static_cast<v1::PipelineState::Domain>(given.patch_domain));
  state.set_alpha_to_coverage(given.alpha_to_coverage != 0);
}

cache::Digest read_module(const kiln_request& request) {
  if ((request.spirv == nullptr) == (request.sha256 == nullptr)) {
    refuse_invalid("the request must have either spirv or sha256");
  }
  if (request.spirv != nullptr) {
    return cache::Digest::of(read_bytes(request.spirv, request.spirv_size, "module"));
  }
  return *cache::Digest::from_bytes(read_bytes(request.sha256, cache::Digest::kSize, "digest"), "");
}

}  // namespace

Config read_config(const kiln_config* given) {
  const kiln_config config = read_struct(given, "kiln_config");
  Config read{.title = require(
                  cache::Title::parse(read_name(or_variable(config.title, "KILN_TITLE"), "title"))),
              .target = read_target(config)};
  // Paths are opened again later, when the working folder may be another.
  if (const auto folder = device::Folder::at(or_empty(config.device_dir)); folder.ok()) {
    read.folder = *device::Folder::at(fs::absolute(folder->path()));
  }
  for (const char* const path : read_array(config.packs, config.pack_count, "packs")) {
    if (or_empty(path).empty()) refuse_invalid("a pack's path is empty");
    read.packs.push_back(fs::absolute(path));
  }
  const absl::StatusOr<cache::Trust> trust = cache::Trust::parse(or_empty(config.trusted_keys));
  if (!trust.ok()) refuse_invalid(absl::StrCat("trusted_keys: ", trust.status().message()));
  read.trust = *trust;
  if (const std::string server = or_empty(or_variable(config.server, "KILN_SERVER"));
      !server.empty()) {
    read.servers = require(protocol::Address::parse_list(server));
    read.credentials = config.credentials == nullptr ? client::Credentials::from_environment()
                       : *config.credentials == '\0'
                           ? client::Credentials()
                           : client::Credentials::read(config.credentials);
  }
  return read;
}

Query read_query(const kiln_request* given, const v1::Target& target) {
  const kiln_request request = read_struct(given, "kiln_request");
  v1::Selection selection;
  selection.set_entry(read_name(request.entry, "entry point's name"));
  selection.set_stage(read_stage(request.stage));
  if (request.constants != nullptr) read_constants(*request.constants, selection);

  v1::CompileSettings settings;
  *settings.mutable_target() = target;
  if (request.options != nullptr) {
    read_options(read_struct(request.options, "kiln_options"), *settings.mutable_options());
  }
  if (request.state != nullptr) {
    read_state(read_struct(request.state, "kiln_state"), *settings.mutable_state());
  }
  return {.module = read_module(request),
          .selection = std::move(selection),
          .settings = require(cache::ResolvedSettings::resolve(std::move(settings))),
          .timeout = std::chrono::milliseconds(request.timeout_ms)};
}

ProgramQuery read_program_query(const kiln_program_request* given) {
  const kiln_program_request request = read_struct(given, "kiln_program_request");
  if ((request.spirv == nullptr) == (request.source == nullptr)) {
    refuse_invalid("the request must have either spirv or source");
  }
  if (request.spirv != nullptr) {
    return {.id = cache::Digest::of(read_bytes(request.spirv, request.spirv_size, "module"))};
  }
  v1::Program program;
  program.set_options(or_empty(request.options));
  program.add_sources()->set_text(
      std::string(read_bytes(request.source, request.source_size, "source")));
  for (const kiln_header& header : read_array(request.headers, request.header_count, "headers")) {
    v1::Program::File& file = *program.add_headers();
    file.set_path(or_empty(header.path));
    file.set_text(std::string(read_bytes(header.text, header.text_size, "text of a header")));
  }
  if (opencl_c::parse_options(program.options()).create_library) {
    refuse_invalid("the build option '-create-library' is only for a link");
  }
  return {.id = cache::program_alias(program).value(), .is_alias = true};
}

}  // namespace kiln::library
