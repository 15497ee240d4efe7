# The part of install_configured (Install.cmake) that runs while installing.

get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
set(etc "${prefix}/etc")
if(prefix STREQUAL /usr)
  set(etc /etc)
endif()
string(REGEX REPLACE "^etc/" "${etc}/" destination "${destination}")
cmake_path(ABSOLUTE_PATH destination BASE_DIRECTORY "${prefix}" NORMALIZE)

if(NOT option STREQUAL KEEP OR NOT EXISTS "$ENV{DESTDIR}${destination}")
  cmake_path(GET destination FILENAME name)
  cmake_path(GET destination PARENT_PATH folder)
  # A folder for each destination, as two installations may run at once.
  string(SHA1 place "$ENV{DESTDIR}${destination}")
  configure_file("${template}" "${work}/${place}/${name}" @ONLY)
  file(INSTALL "${work}/${place}/${name}" DESTINATION "${folder}")
  file(REMOVE_RECURSE "${work}/${place}")
endif()
