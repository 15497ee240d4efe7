# Goes into drivers and is cross-compiled, so it uses only the C++ standard library.
kiln_library(kiln_exec
  SOURCES descriptors.cc format.cc format_table.cc gpu_resources.cc heap_launch.cc
    image_unit.cc job.cc job_words.cc kernel_launch.cc printf.cc texture.cc)
