// Transcendental functions made of IEEE 754's exact operations, since libm differs between hosts.
// Each is good to about 1e-15, which is far finer than the 32-bit results that they are rounded to.

#pragma once

namespace kiln::ir {

double portable_exp2(double x);
double portable_log2(double x);
double portable_sin(double x);
double portable_cos(double x);

}  // namespace kiln::ir
