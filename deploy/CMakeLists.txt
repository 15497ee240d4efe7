add_subdirectory(manual)

install_configured(systemd/kilnd.service.in lib/systemd/system/kilnd.service server)
install_configured(systemd/kiln-sync@.service.in lib/systemd/user/kiln-sync@.service device)
install_configured(systemd/kilnd.toml etc/kiln/kilnd.toml server KEEP)
install_configured(systemd/sync.conf etc/kiln/sync.conf device KEEP)
install(FILES systemd/kiln.sysusers RENAME kiln.conf DESTINATION lib/sysusers.d COMPONENT server)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/kiln COMPONENT device)
foreach(component device server)
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE RENAME copyright
    DESTINATION share/doc/kiln-${component} COMPONENT ${component})
endforeach()
install(DIRECTORY monitoring DESTINATION share/kiln COMPONENT server)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/proto/kiln/v1 DESTINATION share/kiln/proto/kiln
  COMPONENT device)

add_subdirectory(debian)
