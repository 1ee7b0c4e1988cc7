# The package, ready to import, in build/python. It holds its own copy of the library.
set(Python_EXECUTABLE ${GEOWAKE_PYTHON})
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS *.c)
set(package ${PROJECT_BINARY_DIR}/python/geowake)
Python_add_library(python_module MODULE ${sources})
set_target_properties(python_module PROPERTIES
    OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_definitions(python_module PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(python_module PRIVATE geowake_internal)
target_link_options(python_module PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/geowake geowake/*.py)
foreach(module ${modules})
    configure_file(geowake/${module} ${package}/${module} COPYONLY)
endforeach()

# A pipeline's scripts look for their runners beside the module.
set(runners ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/geowake-runners)
file(CREATE_LINK ${runners} ${package}/geowake-runners SYMBOLIC)

install(TARGETS python_module DESTINATION geowake COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY ${runners} DESTINATION geowake USE_SOURCE_PERMISSIONS
    COMPONENT python EXCLUDE_FROM_ALL)
