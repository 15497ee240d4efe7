# Files are for the `device` package, unless they say COMPONENT server.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME device)

# install_configured(TEMPLATE DESTINATION COMPONENT [KEEP]): installs a file in which @prefix@ and
# @etc@ stand for places that are known only once `--prefix` is. DESTINATION is absolute, or under
# the prefix; but for the prefix /usr, etc/ is /etc. KEEP leaves a file that is there already.
function(install_configured template destination component)
  cmake_path(ABSOLUTE_PATH template)
  install(CODE "
    set(template [[${template}]])
    set(destination [[${destination}]])
    set(option [[${ARGN}]])
    set(work [[${CMAKE_CURRENT_BINARY_DIR}/configured]])
    include([[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/InstallConfigured.cmake]])" COMPONENT ${component})
endfunction()
