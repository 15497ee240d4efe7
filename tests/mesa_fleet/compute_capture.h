// Captures of small games that any driver can replay.

#pragma once

#include <vector>

#include "tests/fleet/fossils.h"
#include "tests/support/glsl.h"

namespace kiln::test {

// A capture with a compute pipeline for each number. `more` adds members to the last.
inline std::string capture_of(const std::vector<int>& numbers, const std::string& more = "") {
  std::string capture = archive_header() + entry(2, 1, "setLayouts", R"({"flags":0,"bindings":[
                            {"descriptorType":7,"descriptorCount":1,"stageFlags":32,"binding":0}]})") +
                        entry(3, 2, "pipelineLayouts", R"({"flags":0,"setLayouts":[@1]})");
  for (const int number : numbers) {
    capture += module_entry(100 + number, compile_glsl(Stage::kCompute,
                                                       absl::StrFormat(R"(
        #version 450
        layout(binding = 0) buffer Data { uint value; };
        void main() { value = value * 3 + %d; })",
                                                                       number),
                                                       {.target_env = "vulkan1.0"}));
    capture += entry(7, 100 + number, "computePipelines",
                     absl::StrFormat(R"({"flags":0,"layout":@2,
        "basePipelineHandle":@0,"basePipelineIndex":0,
        "stage":{"flags":0,"stage":32,"module":"%s","name":"main"}%s})",
                                     hash_of(100 + number), number == numbers.back() ? more : ""));
  }
  return capture;
}

}  // namespace kiln::test
