pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
target_link_libraries(layer_http PUBLIC PkgConfig::MICROHTTPD)
load_late(http/daemon.c GW_MHD_PATH ${MICROHTTPD_LINK_LIBRARIES})

# Each NAME_routes.c is a module of the server.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*_routes.c)
list(TRANSFORM modules REPLACE ".*/(.*)\\.c" "MODULE(gw_http_\\1)\n")
list(SORT modules)
string(JOIN "" modules ${modules})
file(CONFIGURE OUTPUT http_modules.inc CONTENT "${modules}")

set(openapi_file ${PROJECT_SOURCE_DIR}/schemas/openapi.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${openapi_file})
file(READ ${openapi_file} openapi HEX)
string(REGEX REPLACE "(..)" "0x\\1," openapi ${openapi})
file(CONFIGURE OUTPUT openapi_json.inc CONTENT "${openapi}\n")

include(${CMAKE_CURRENT_LIST_DIR}/tiles/folder.cmake)
