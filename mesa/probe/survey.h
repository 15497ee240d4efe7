// Makes the profiles of this machine's drivers, by loading them into this process.

#pragma once

#include <kiln/internal/replay.pb.h>

#include <filesystem>

namespace kiln::mesa {

// For a process that then ends. It leaves files in the empty folder `scratch`.
internal::DriverSurvey survey_drivers(const std::filesystem::path& scratch);

v1::Processor own_processor();

}  // namespace kiln::mesa
