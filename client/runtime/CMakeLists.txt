kiln_library(kiln_runtime
  SOURCES bound_job.cc loader.cc program.cc stage_io.cc thread_pool.cc
  USES kiln_exec Threads::Threads)
