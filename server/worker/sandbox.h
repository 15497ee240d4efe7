// Limits the system calls of a process that reads untrusted input.

#pragma once

#include <cstdint>
#include <span>

namespace kiln::server {

// Allows a call if the masked bits of one argument have a value. With no mask, it always does.
struct Allowance {
  int call;
  unsigned argument = 0;
  uint64_t mask = 0;
  uint64_t value = 0;
};

// From here on, no thread of this process can open a file or a socket, start a program or signal
// another process, unless `also` says so: such calls fail. Throws if the kernel refuses.
void enter_sandbox(std::span<const Allowance> also = {});

}  // namespace kiln::server
