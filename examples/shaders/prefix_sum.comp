#version 450
// Replaces each run of 256 numbers with its running totals.
// kiln run prefix_sum.spv --target llvmpipe --groups 4,1,1 --buffer 0.0=numbers.bin --out totals

layout(local_size_x = 256) in;
layout(binding = 0) buffer Numbers { uint numbers[]; };

shared uint totals[gl_WorkGroupSize.x];

void main() {
  uint own = gl_LocalInvocationIndex;
  uint total = numbers[gl_GlobalInvocationID.x];
  for (uint reach = 1; reach < gl_WorkGroupSize.x; reach *= 2) {
    totals[own] = total;
    barrier();
    if (own >= reach) total += totals[own - reach];
    barrier();
  }
  numbers[gl_GlobalInvocationID.x] = total;
}
