// What is sent to the daemon: modules and programs, and what to make of each.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/v1/releases.pb.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cache/digest.h"
#include "client/headers.h"

namespace kiln::client {

// What a manifest or a captured pipeline asks of a module.
struct Variant {
  // Tells it from the others of its file.
  std::string name;
  v1::Selection selection;
  v1::CompileOptions options;
  v1::PipelineState state;
  v1::PipelineLayout layout;
  std::string build_options;
};

// `under`, with all that `over` sets. Nothing if they name different entry points or stages.
std::optional<Variant> overlay(Variant under, const Variant& over);

struct Input {
  // As the user gave it. For a key, its hex digits.
  std::string path;
  // The path within the folder or manifest that was named, which stays the same between builds.
  std::string label;
  std::shared_ptr<const Variant> variant;
  // Set if the input is a result's key, not a file.
  std::optional<cache::Digest> key;
  // Why there is no module to send. It fails as one item, and the rest go on.
  absl::Status problem;
  // If there are any, the input is these files linked into one, and `path` only names it.
  std::vector<std::string> parts;
  // Set if the module is not a file of its own.
  std::function<absl::StatusOr<std::string>()> read;
  // Of the module, if that is known already.
  std::optional<cache::Digest> digest;

  // Which of an order's targets it is for.
  v1::Shader::Audience audience = v1::Shader::AUDIENCE_ALL;

  // "#NAME", or nothing.
  std::string variant_suffix() const {
    return variant && !variant->name.empty() ? "#" + variant->name : "";
  }
};

struct CaptureFile {
  std::filesystem::path path;
  // As an Input's.
  std::string label;
  // It and the other files of its capture.
  std::set<std::filesystem::path> parts;
};

struct Inputs {
  std::vector<Input> list;
  // Their shaders are in the list. A release also takes their pipelines whole.
  std::vector<CaptureFile> captures;
  // Those of each manifest that has any.
  std::set<std::vector<std::string>> target_lists;
  std::vector<std::string> warnings;
};

// The same text, or with escapes if it is not UTF-8.
std::string as_label(const std::string& text);

bool is_source(const std::string& path);
v1::Program::File to_file(const opencl::Header& header);

// One input that links them all, or the first of them that has a problem.
Input link_inputs(const std::vector<Input>& inputs);

// What the daemon takes: a module's bytes, or a program with its headers and `build_options` for
// OpenCL C and for a link. Errors give the cause, and leave it to the caller to name the input.
absl::StatusOr<std::string> load_input(const Input& input, const std::string& build_options);
absl::StatusOr<cache::Digest> digest_of(const Input& input, const std::string& build_options);

}  // namespace kiln::client
