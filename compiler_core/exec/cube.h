// The geometry of cube maps: Vulkan's "Cube Map Face Selection" and "Cube Map Edge Handling".

#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>

namespace kiln::exec {

// Faces are numbered +X, -X, +Y, -Y, +Z, -Z. Of equal axes, the later wins.
template <typename T>
uint32_t cube_face(const std::array<T, 3>& direction) {
  const T x = std::abs(direction[0]);
  const T y = std::abs(direction[1]);
  const T z = std::abs(direction[2]);
  uint32_t axis = y >= x ? 1 : 0;
  if (z >= x && z >= y) axis = 2;
  return 2 * axis + (direction[axis] < 0 ? 1 : 0);
}

// A vector in a face's frame: across, down and outwards.
template <typename T>
std::array<T, 3> to_face(uint32_t face, const std::array<T, 3>& vector) {
  const auto [x, y, z] = vector;
  switch (face) {
    case 0: return {-z, -y, x};
    case 1: return {z, -y, -x};
    case 2: return {x, z, y};
    case 3: return {x, -z, -y};
    case 4: return {x, -y, z};
    default: return {-x, -y, -z};
  }
}

inline std::array<int32_t, 3> from_face(uint32_t face, const std::array<int32_t, 3>& vector) {
  const auto [across, down, out] = vector;
  switch (face) {
    case 0: return {out, -down, -across};
    case 1: return {-out, -down, across};
    case 2: return {across, out, down};
    case 3: return {across, -out, -down};
    case 4: return {across, -down, out};
    default: return {-across, -down, -out};
  }
}

struct CubeTexel {
  uint32_t face;
  int32_t x;
  int32_t y;
};

// For a texel one step over one edge of its face, the texel of the next face that lies there.
inline CubeTexel across_cube_edge(CubeTexel texel, int32_t size) {
  // In half texels from the cube's centre. The coordinate that is over the edge is the largest, and
  // so picks the next face; the old face's plane moves in to that face's last row of texels.
  const auto direction =
      from_face(texel.face, {2 * texel.x + 1 - size, 2 * texel.y + 1 - size, size - 1});
  const uint32_t face = cube_face(direction);
  const auto [across, down, out] = to_face(face, direction);
  return {face, (across + size - 1) / 2, (down + size - 1) / 2};
}

}  // namespace kiln::exec
