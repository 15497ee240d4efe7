// The specification's names, for messages: "OpLoad", "RayQueryKHR". A value that is newer than the
// installed grammar is named by its number.

#pragma once

#include <cstdint>
#include <spirv/unified1/spirv.hpp11>
#include <string>

namespace kiln::spirv {

std::string name_of(spv::Op op);
std::string name_of(spv::AddressingModel model);
std::string name_of(spv::BuiltIn built_in);
std::string name_of(spv::Capability capability);
std::string name_of(spv::Decoration decoration);
std::string name_of(spv::Dim dim);
std::string name_of(spv::ExecutionMode mode);
std::string name_of(spv::ExecutionModel model);
std::string name_of(spv::ImageFormat format);
std::string name_of(spv::StorageClass storage_class);

}  // namespace kiln::spirv
