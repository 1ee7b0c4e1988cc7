target_compile_definitions(bench-history PRIVATE
    GEOWAKE_PROGRAM="$<TARGET_FILE:program-geowake>" PACKAGE_DIR="${PROJECT_BINARY_DIR}/python")
if(GEOWAKE_PYTHON)
    add_dependencies(bench-history python_module)
endif()
