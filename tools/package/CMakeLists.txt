# What `cmake --install` gives, and the .deb that CPack makes of it.
include(CMakePackageConfigHelpers)

# Every installed path is relative to another, so the tree works wherever it is put.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pc_to_include
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(programs program-geowake program-quickstart program-loadtest)
set_target_properties(${programs} PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")

install(TARGETS ${programs})
install(TARGETS geowake geowake_core geowake_jobs geowake_server EXPORT geowake)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libgeowake.so TYPE LIB)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/geowake TYPE INCLUDE)

set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/geowake)
install(EXPORT geowake NAMESPACE geowake:: FILE geowake-config.cmake DESTINATION ${cmake_dir})
write_basic_package_version_file(geowake-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/geowake-config-version.cmake DESTINATION ${cmake_dir})
configure_file(geowake.pc.in geowake.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/geowake.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_custom_command(OUTPUT geowake.1 DEPENDS program-geowake write-man-page VERBATIM
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/write-man-page $<TARGET_FILE:program-geowake> geowake.1)
add_custom_target(man_page ALL DEPENDS geowake.1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/geowake.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion.bash RENAME geowake
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completion.zsh RENAME _geowake DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)

install(FILES ../../README.md ../../CHANGELOG.md ../../LICENSE ../../NOTICE.md TYPE DOC)
install(DIRECTORY ${PROJECT_BINARY_DIR}/vendor/ TYPE DOC FILES_MATCHING PATTERN *-LICENSE.*)
install(DIRECTORY ../../docs ../../schemas TYPE DOC)

# The unit names /usr/bin and the user that the package makes, so only the package has it.
install(FILES debian/geowake.service DESTINATION lib/systemd/system
    COMPONENT service EXCLUDE_FROM_ALL)
set(CPACK_INSTALL_CMAKE_PROJECTS
    ${PROJECT_BINARY_DIR} geowake ALL / ${PROJECT_BINARY_DIR} geowake service /)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Geowake maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_PACKAGE_DESCRIPTION "Keeps moving features on Kafka or an embedded log, with a live view,
replay of any past moment, geofences, an OGC API server and a map.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "passwd, ca-certificates, tzdata")
# dpkg-shlibdeps cannot see the libraries that are loaded when they are first needed.
get_property(late_libraries GLOBAL PROPERTY GEOWAKE_LATE_LIBRARIES)
foreach(library ${late_libraries})
    execute_process(COMMAND dpkg-query --search ${library} OUTPUT_VARIABLE owner ERROR_QUIET)
    if(owner MATCHES "^([^:]+):")
        string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", ${CMAKE_MATCH_1}")
    endif()
endforeach()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS python3)
foreach(script postinst prerm triggers)
    list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/${script})
endforeach()
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
