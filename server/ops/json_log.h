// Log lines as JSON, for programs to read.

#pragma once

namespace kiln::ops {

// From now on, the default logger writes one object on each line: `time`, `level`, `thread` and
// `message`.
void log_as_json();

}  // namespace kiln::ops
