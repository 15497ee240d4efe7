// Between a module, and the record of it from which the daemon works out keys.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/internal/module.pb.h>
#include <kiln/v1/service.pb.h>

#include <vector>

#include "compiler_core/spirv/module.h"

namespace kiln::server {

absl::StatusOr<internal::ModuleRecord> make_record(const spirv::Module& module);

// At least one. The error lists those that the module has.
absl::StatusOr<std::vector<internal::EntryPoint>> select_entry_points(
    const internal::ModuleRecord& record, const v1::Selection& selection);

absl::StatusOr<spirv::Specialisation> select_constants(const internal::ModuleRecord& record,
                                                       const v1::Selection& selection);

// As in "'main' (vertex), 'main' (fragment)".
std::string list_entry_points(const internal::ModuleRecord& record);

}  // namespace kiln::server
