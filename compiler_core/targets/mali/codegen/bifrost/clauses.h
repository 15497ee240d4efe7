// From runs of instructions that have their registers to Bifrost's clauses.

#pragma once

#include <vector>

#include "compiler_core/targets/mali/bifrost/program.h"
#include "compiler_core/targets/mali/codegen/runs.h"

namespace kiln::mali::codegen {

struct Clauses {
  bifrost::Program program;
  // Of each clause's message, or of the memory barrier that stands in its place.
  std::vector<Effect> effects;
};

// schedule.cc: pairs instructions in tuples, and tuples in clauses. Of each header it sets only the
// flow of a clause that ends the program.
Clauses schedule_clauses(const Runs& runs);

// headers.cc: gives each message a slot, makes clauses wait where they must, and marks where lanes
// meet and where helper invocations end.
void write_headers(Clauses& clauses, Stage stage);
// For a program that has been assembled. See Executable::blend_returns.
std::vector<uint32_t> find_blend_returns(const bifrost::Program& program);

}  // namespace kiln::mali::codegen
