// What a Bifrost program costs, in the terms of isa/figures.h.

#pragma once

#include "compiler_core/targets/mali/bifrost/program.h"
#include "compiler_core/targets/mali/isa/figures.h"

namespace kiln::mali::bifrost {

// Which of Valhall's units would do the same work.
Unit unit_of(Message message);

// NOPs are not counted as instructions. A tuple that has any arithmetic counts as one of
// Unit::kFma, which is Bifrost's only arithmetic unit.
Figures measure(const Program& program);

// A mask of those that the program reads or writes.
uint64_t registers_named(const Program& program);

}  // namespace kiln::mali::bifrost
