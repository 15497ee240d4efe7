#include "client/inputs.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "cache/file.h"
#include "proto/protocol.h"

namespace kiln::client {
namespace {

absl::Status as_invalid(const absl::Status& status) {
  return absl::InvalidArgumentError(status.message());
}

// Unlike merging, a list replaces the other's.
void overlay(google::protobuf::Message& under, const google::protobuf::Message& over) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  over.GetReflection()->ListFields(over, &fields);
  for (const auto* const field : fields) under.GetReflection()->ClearField(&under, field);
  under.MergeFrom(over);
}

absl::StatusOr<std::string> read_module(const std::string& path) {
  // Opening a pipe that has no writer would otherwise wait for ever.
  const auto file = cache::Descriptor::open(path, O_RDONLY | O_NONBLOCK);
  if (!file.ok()) return as_invalid(file.status());
  struct stat about{};
  if (fstat(file->number(), &about) != 0 || !S_ISREG(about.st_mode)) {
    return absl::InvalidArgumentError(S_ISDIR(about.st_mode) ? "this is a folder, not a module"
                                                             : "this is not a regular file");
  }
  if (absl::Status fits = protocol::check_module_size(about.st_size); !fits.ok()) return fits;
  absl::StatusOr<std::string> content = file->read(about.st_size);
  if (!content.ok()) return as_invalid(content.status());
  return content;
}

absl::StatusOr<std::string> load_program(const std::vector<std::string>& paths,
                                         const std::string& build_options) {
  v1::Program program;
  program.set_options(build_options);
  std::vector<opencl::Header> headers;
  for (const std::string& path : paths) {
    absl::StatusOr<std::string> content = read_module(path);
    if (!content.ok()) return paths.size() > 1 ? cache::about(path, content.status()) : content;
    if (is_source(path)) {
      const opencl::Header source{.path = path, .text = *std::move(content)};
      opencl::gather_headers(source, build_options, headers);
      *program.add_sources() = to_file(source);
    } else {
      program.add_modules(*std::move(content));
    }
  }
  for (const opencl::Header& header : headers) *program.add_headers() = to_file(header);
  return protocol::write_program(program);
}

}  // namespace

v1::Program::File to_file(const opencl::Header& header) {
  v1::Program::File file;
  file.set_path(header.path);
  file.set_text(header.text);
  return file;
}

std::string as_label(const std::string& text) {
  return protocol::is_utf8(text) ? text : absl::CHexEscape(text);
}

bool is_source(const std::string& path) { return absl::EndsWithIgnoreCase(path, ".cl"); }

std::optional<Variant> overlay(Variant under, const Variant& over) {
  const v1::Selection asked = under.selection;
  // Of two constants with one id, the later counts.
  under.selection.MergeFrom(over.selection);
  if ((!asked.entry().empty() && asked.entry() != under.selection.entry()) ||
      (asked.stage() != v1::STAGE_UNSPECIFIED && asked.stage() != under.selection.stage())) {
    return std::nullopt;
  }
  overlay(under.options, over.options);
  overlay(under.state, over.state);
  const auto join = [](std::string& first, const char* between, const std::string& second) {
    first += (first.empty() || second.empty() ? "" : between) + second;
  };
  join(under.name, ",", over.name);
  join(under.build_options, " ", over.build_options);
  return under;
}

Input link_inputs(const std::vector<Input>& inputs) {
  Input linked{.path = inputs.empty() ? "" : inputs.front().path};
  for (const Input& input : inputs) {
    if (!input.problem.ok()) return input;
    if (input.variant) {
      return {.path = input.path,
              .problem = absl::InvalidArgumentError("a manifest or a capture cannot be linked")};
    }
    linked.parts.push_back(input.path);
  }
  return linked;
}

absl::StatusOr<std::string> load_input(const Input& input, const std::string& build_options) {
  if (input.read) return input.read();
  if (!input.parts.empty()) return load_program(input.parts, build_options);
  return is_source(input.path) ? load_program({input.path}, build_options)
                               : read_module(input.path);
}

absl::StatusOr<cache::Digest> digest_of(const Input& input, const std::string& build_options) {
  if (input.digest) return *input.digest;
  const absl::StatusOr<std::string> module = load_input(input, build_options);
  if (!module.ok()) return module.status();
  return cache::Digest::of(*module);
}

}  // namespace kiln::client
