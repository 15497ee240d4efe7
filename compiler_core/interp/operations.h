// What each operation does, apart from those that direct control.

#pragma once

#include "compiler_core/interp/machine.h"

namespace kiln::interp {

void execute(const Step& step);

// variables.cc
void run_var(const Step& step);
void run_part(const Step& step);
void run_load(const Step& step);
void run_store(const Step& step);
void run_copy_var(const Step& step);
void run_interpolate(const Step& step);

// memory.cc
void run_resource(const Step& step);
void run_buffer_size(const Step& step);
void run_memory_load(const Step& step);
void run_memory_store(const Step& step);
void run_atomic(const Step& step);
// Gives shared memory the contents that it has before it is written.
void make_up_memory(Liberties& liberties, std::span<std::byte> memory);

// images.cc
void run_image(const Step& step);

// across_lanes.cc
void run_vote(const Step& step);
void run_first_lane(const Step& step);
void run_shuffle(const Step& step);
void run_reduce(const Step& step);
void run_derive(const Step& step);

}  // namespace kiln::interp
