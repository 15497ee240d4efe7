// For functions that take the place of the C library's, and so see the calls that Mesa makes.

#pragma once

#include <dlfcn.h>
#include <fcntl.h>

#include <cstdarg>

#define KILN_INTERPOSED extern "C" [[gnu::visibility("default")]]

// The function that this one hides.
#define KILN_NEXT(name)                                                                    \
  [] {                                                                                     \
    static const auto next = reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name)); \
    return next;                                                                           \
  }()

// Declares `name`, and reads the one argument after `last` into it.
#define KILN_LAST_ARGUMENT(Type, name, last) \
  va_list rest;                              \
  va_start(rest, last);                      \
  auto name = va_arg(rest, Type);            \
  va_end(rest)

namespace kiln::mesa {

// Names the file that holds the DriverProfile, in protobuf's binary form.
inline constexpr const char* kProfileVariable = "KILN_SHIM_PROFILE";

}  // namespace kiln::mesa
