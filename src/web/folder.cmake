# The assembler copies the page's files into the library: see src/http/map/page_routes.c.
set(page_list "")
set(page_files "")
macro(add_page_file name path)
    string(MAKE_C_IDENTIFIER gw_page_${name} symbol)
    string(APPEND page_list "PAGE_FILE(${symbol}, \"${name}\", \"${path}\")\n")
    list(APPEND page_files ${path})
endmacro()

file(GLOB own_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_LIST_DIR}
    ${CMAKE_CURRENT_LIST_DIR}/*.js ${CMAKE_CURRENT_LIST_DIR}/*.css
    ${CMAKE_CURRENT_LIST_DIR}/*.html ${CMAKE_CURRENT_LIST_DIR}/*.svg)
foreach(name ${own_files})
    add_page_file(${name} ${CMAKE_CURRENT_LIST_DIR}/${name})
endforeach()

# Other people's files come from npm, which checks them against the hashes in the lock file.
find_program(GEOWAKE_NPM npm REQUIRED)
set(vendor ${PROJECT_BINARY_DIR}/vendor)
set(npm_dir ${PROJECT_BINARY_DIR}/npm)
set(npm_inputs ${PROJECT_SOURCE_DIR}/package.json ${PROJECT_SOURCE_DIR}/package-lock.json)
set(vendor_files "")
set(copying "")
macro(take_from_npm path name)
    list(APPEND copying COMMAND ${CMAKE_COMMAND} -E copy ${npm_dir}/node_modules/${path} ${vendor}/${name})
    list(APPEND vendor_files ${vendor}/${name})
    add_page_file(vendor/${name} ${vendor}/${name})
endmacro()
take_from_npm(ol/dist/ol.js ol.js)
take_from_npm(ol/ol.css ol.css)
take_from_npm(ol/LICENSE.md ol-LICENSE.md)
take_from_npm(world-atlas/countries-50m.json countries-50m.json)
# All but the first are parts of ol.js.
foreach(package world-atlas earcut pbf quickselect rbush)
    take_from_npm(${package}/LICENSE ${package}-LICENSE.txt)
endforeach()
add_custom_command(OUTPUT ${vendor_files} DEPENDS ${npm_inputs} VERBATIM
    COMMENT "Fetching OpenLayers and the world outline with npm"
    COMMAND ${CMAKE_COMMAND} -E make_directory ${npm_dir} ${vendor}
    COMMAND ${CMAKE_COMMAND} -E copy ${npm_inputs} ${npm_dir}
    COMMAND ${CMAKE_COMMAND} -E chdir ${npm_dir} ${GEOWAKE_NPM} ci --omit=dev --ignore-scripts
        --prefer-offline --no-audit --no-fund --loglevel=error
    ${copying}
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${npm_dir})

file(CONFIGURE OUTPUT page_files.inc CONTENT "${page_list}" @ONLY)
set_source_files_properties(http/map/page_routes.c PROPERTIES OBJECT_DEPENDS "${page_files}")
