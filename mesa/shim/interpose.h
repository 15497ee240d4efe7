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

// Reads the argument that follows `last`, in a variadic function.
#define KILN_ARGUMENT_AFTER(last, into)  \
  va_list rest;                          \
  va_start(rest, last);                  \
  (into) = va_arg(rest, decltype(into)); \
  va_end(rest)

namespace kiln::mesa {

// Names the file that holds the DriverProfile, in protobuf's binary form.
inline constexpr const char* kProfileVariable = "KILN_SHIM_PROFILE";

}  // namespace kiln::mesa
