find_package(CLI11 REQUIRED)

kiln_library(kiln_manual SOURCES manual.cc USES CLI11::CLI11 HIDES absl::strings)
target_compile_definitions(kiln_manual PRIVATE KILN_VERSION="${PROJECT_VERSION}")

# Each program writes its own page, and completes its own words.
function(install_manual program section component)
  set(PROGRAM ${program})
  foreach(shell bash fish zsh)
    configure_file(completion.${shell} ${program}.${shell} @ONLY)
  endforeach()
  set(made ${CMAKE_CURRENT_BINARY_DIR}/${program})
  install(FILES ${made}.bash RENAME ${program} DESTINATION share/bash-completion/completions
    COMPONENT ${component})
  install(FILES ${made}.fish DESTINATION share/fish/vendor_completions.d COMPONENT ${component})
  install(FILES ${made}.zsh RENAME _${program} DESTINATION share/zsh/vendor-completions
    COMPONENT ${component})
  if(CMAKE_CROSSCOMPILING)
    return()
  endif()
  add_custom_command(OUTPUT ${made}.${section} DEPENDS ${program} VERBATIM
    COMMAND ${program} --man-page > ${made}.${section})
  add_custom_target(${program}_man_page ALL DEPENDS ${made}.${section})
  install(FILES ${made}.${section} DESTINATION share/man/man${section} COMPONENT ${component})
endfunction()

install_manual(kiln 1 device)
install_manual(kilnd 8 server)
