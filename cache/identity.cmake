# Writes OUTPUT, which defines kCompilerSources from the sources under ROOT and from LIBRARIES.
# Only names and content count, never times. OUTPUT is left alone if it would not change.

file(GLOB_RECURSE sources RELATIVE "${ROOT}"
  "${ROOT}/compiler_core/*.cc" "${ROOT}/compiler_core/*.h" "${ROOT}/compiler_core/*.def"
  "${ROOT}/compiler_core/*.inc" "${ROOT}/compiler_core/*.cmake" "${ROOT}/compiler_core/*.txt")
list(APPEND sources proto/kiln/v1/compile.proto)

set(listing "")
foreach(source IN LISTS sources)
  file(SHA256 "${ROOT}/${source}" digest)
  string(APPEND listing "${digest} ${source}\n")
endforeach()
string(SHA256 digest "${listing}")

file(CONFIGURE OUTPUT "${OUTPUT}" @ONLY CONTENT [[
namespace kiln::cache {
extern const char kCompilerSources[] = "@digest@ @LIBRARIES@";
}
]])
