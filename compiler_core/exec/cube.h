// The geometry of cube maps: Vulkan's "Cube Map Face Selection" and "Cube Map Edge Handling".
// Each function takes scalars or vectors of lanes.

#pragma once

#include <array>

#include "compiler_core/exec/lane_vectors.h"

namespace kiln::exec {

KILN_BEGIN_INLINED

// Faces are numbered +X, -X, +Y, -Y, +Z, -Z. Of equal axes, the later wins.
template <typename T>
auto cube_face(const std::array<T, 3>& direction) {
  const T x = __builtin_elementwise_abs(direction[0]);
  const T y = __builtin_elementwise_abs(direction[1]);
  const T z = __builtin_elementwise_abs(direction[2]);
  const auto side = [&](int axis) { return direction[axis] < 0 ? 2 * axis + 1 : 2 * axis; };
  return z >= x && z >= y ? side(2) : y >= x ? side(1) : side(0);
}

// A vector in a face's frame: across, down and outwards.
template <typename T>
std::array<T, 3> to_face(auto face, const std::array<T, 3>& vector) {
  const auto& [x, y, z] = vector;
  const T major = face < 2 ? x : face < 4 ? y : z;
  const T across = face == 0 ? -z : face == 1 ? z : face == 5 ? -x : x;
  const T down = face == 2 ? z : face == 3 ? -z : -y;
  return {across, down, (face & 1) != 0 ? -major : major};
}

template <typename T>
std::array<T, 3> from_face(T face, const std::array<T, 3>& vector) {
  const auto& [across, down, out] = vector;
  const T major = (face & 1) != 0 ? -out : out;
  const T x = face < 2 ? major : face == 5 ? -across : across;
  const T y = face == 2 || face == 3 ? major : -down;
  const T z = face < 2 ? (face == 0 ? -across : across) : face == 2 ? down : -down;
  return {x, y, face < 4 ? z : major};
}

template <typename T>
struct CubeTexel {
  T face;
  T x;
  T y;
};

// For a texel one step over one edge of its face, the texel of the next face that lies there.
// A texel inside its face stays as it is.
template <typename T>
CubeTexel<T> across_cube_edge(const CubeTexel<T>& texel, T size) {
  // In half texels from the cube's centre. The coordinate that is over the edge is the largest, and
  // so picks the next face; the old face's plane moves in to that face's last row of texels.
  const auto is_over = texel.x < 0 || texel.x >= size || texel.y < 0 || texel.y >= size;
  const auto direction = from_face<T>(
      texel.face, {2 * texel.x + 1 - size, 2 * texel.y + 1 - size, is_over ? size - 1 : size});
  const T face = cube_face(direction);
  const std::array<T, 3> there = to_face(face, direction);
  return {face, (there[0] + size - 1) / 2, (there[1] + size - 1) / 2};
}

KILN_END_INLINED

}  // namespace kiln::exec
