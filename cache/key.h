// The key of a result: a digest of all that the result depends on, and of nothing else.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/v1/compile.pb.h>

#include <string_view>

#include "cache/digest.h"
#include "compiler_core/spirv/module.h"

namespace kiln::cache {

// Settings in the one form that all their spellings share.
class ResolvedSettings {
 public:
  // A target with a name and no device stands for the preset of that name.
  static absl::StatusOr<ResolvedSettings> resolve(v1::CompileSettings settings);

  const v1::CompileSettings& settings() const { return settings_; }
  const Digest& digest() const { return digest_; }

 private:
  explicit ResolvedSettings(v1::CompileSettings settings);

  v1::CompileSettings settings_;
  Digest digest_;
};

// A target alone, in that form. It has no name.
absl::StatusOr<v1::Target> resolve_target(const v1::Target& target);

// For two in that form.
bool same_target(const v1::Target& one, const v1::Target& other);

// For one in that form: the name of its preset, or else its fields.
std::string describe_target(const v1::Target& target);

struct KeyParts {
  Digest compiler;
  // Of the module's normal form.
  Digest module;
  std::string_view entry;
  v1::Stage stage;
  const spirv::Specialisation& specialisation;
  const ResolvedSettings& settings;
};

Digest make_key(const KeyParts& parts);

}  // namespace kiln::cache
