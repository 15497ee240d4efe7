#pragma once

namespace kiln::server {

// From here on, no thread of this process can open a file or a socket, start a program or signal
// another process: such calls fail with EPERM. Throws if the kernel refuses.
void enter_sandbox();

}  // namespace kiln::server
