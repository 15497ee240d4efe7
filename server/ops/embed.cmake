# Writes the source of assets.h. Usage: cmake -DFILES=a;b -DOUT=assets.cc -P embed.cmake

set(rows "")
foreach(path IN LISTS FILES)
  get_filename_component(name ${path} NAME)
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  string(APPEND rows "    {\"${name}\", \"${bytes}\"sv},\n")
endforeach()

file(WRITE ${OUT} "#include \"server/ops/assets.h\"

using namespace std::string_view_literals;

std::span<const kiln::ops::Asset> kiln::ops::list_assets() {
  static constexpr Asset kAssets[] = {
${rows}  };
  return kAssets;
}
")
