// The JSON of a pipeline that stands alone:
//
//   {"program": ProgramInfo, "objects": [{"kind": GROUP, "name": NAME, "info": CREATE_INFO}, ...]}
//
// An object comes after those that it refers to, and the last is the pipeline or its use. A name is
// the start of the SHA-256 of the object's kind and info. A module's info is {"sha256": HEX}.

#pragma once

#include <nlohmann/json.hpp>

#include "vulkan/registry/codec.h"
#include "vulkan/registry/object_kinds.h"

namespace kiln::vulkan {

struct Description {
  struct Object {
    const ObjectKind* kind;
    Handle name;
    Json info;
  };

  static Description parse(std::string_view text);

  Json program;
  // Never empty.
  std::vector<Object> objects;
};

}  // namespace kiln::vulkan
