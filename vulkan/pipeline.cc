#include "vulkan/pipeline.h"

#include <set>

#include "compiler_core/support/refusal.h"
#include "vulkan/foz_objects.h"
#include "vulkan/registry/description.h"

namespace kiln::vulkan {

absl::StatusOr<std::vector<cache::Digest>> modules_of(std::string_view description) {
  std::set<cache::Digest> modules;
  absl::Status status = catch_faults([&] {
    for (const Description::Object& object : Description::parse(description).objects) {
      if (object.kind->tag != FozTag::kModule) continue;
      const auto digest = cache::Digest::from_hex(object.info.at("sha256"), "module's digest");
      if (!digest.ok()) refuse_invalid(std::string(digest.status().message()));
      modules.insert(*digest);
    }
  });
  if (!status.ok()) return status;
  return std::vector(modules.begin(), modules.end());
}

cache::Digest subject_of(std::string_view description) {
  cache::Digest subject = cache::Digest::of(description);
  catch_faults([&] {
    const Description parsed = Description::parse(description);
    const Description::Object& last = parsed.objects.back();
    const Handle pipeline =
        last.kind->tag == FozTag::kUse ? read_name(last.info.at("pipeline")) : last.name;
    subject = cache::Digest::of_joined({spell(pipeline), to_text(parsed.program)});
  }).IgnoreError();
  return subject;
}

std::string executable_of(std::string_view description) {
  std::string name;
  catch_faults([&] {
    name = Description::parse(description).program.value("executable", "");
  }).IgnoreError();
  return name;
}

}  // namespace kiln::vulkan
