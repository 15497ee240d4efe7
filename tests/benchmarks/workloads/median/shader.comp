#version 450
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Samples { float samples[]; };
layout(std430, binding = 1) writeonly buffer Medians { float medians[]; };

void main() {
  float sorted[25];
  for (int count = 0; count < 25; count++) {
    float next = samples[gl_GlobalInvocationID.x + count];
    int place = count;
    for (; place > 0 && sorted[place - 1] > next; place--) sorted[place] = sorted[place - 1];
    sorted[place] = next;
  }
  medians[gl_GlobalInvocationID.x] = sorted[12];
}
