// How a launcher turns the capture layer on.

#pragma once

namespace kiln::vulkan {

// For VK_INSTANCE_LAYERS.
inline constexpr const char* kLayerName = "VK_LAYER_KILN_capture";
// For VK_ADD_LAYER_PATH: where its manifest is, from the folder that holds `kiln`.
inline constexpr const char* kLayerFolder = "../share/vulkan/explicit_layer.d";
// Names the folder that it records to. Without it, the layer does nothing.
inline constexpr const char* kCaptureFolderVariable = "KILN_CAPTURE_DIR";

}  // namespace kiln::vulkan
