// An object of a C library, with the function that frees it.

#pragma once

#include <memory>

namespace kiln::cache {

template <auto Free>
struct FreeWith {
  void operator()(auto* object) const { Free(object); }
};

template <typename Object, auto Free>
using Owned = std::unique_ptr<Object, FreeWith<Free>>;

}  // namespace kiln::cache
