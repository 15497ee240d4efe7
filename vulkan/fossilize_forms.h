// Where Fossilize's JSON has another form than the codec's, beyond the names of members.

#pragma once

#include "vulkan/registry/codec.h"

namespace kiln::vulkan {

// Each changes an object's JSON in place.
void to_fossilize(Json& object);
void from_fossilize(Json& object);

// Clears what only tells a driver how to go about creating a pipeline: its base, and whether it may
// compile. Pipelines that differ in no more are one.
void drop_hints(Json& pipeline);

// The entry that describes an application, from its ProgramInfo and the chain of its device.
Json application_entry(const Json& program, const VkDeviceCreateInfo& device);
// The ProgramInfo of such an entry, or of one that Fossilize wrote.
Json program_of(Json entry);

}  // namespace kiln::vulkan
