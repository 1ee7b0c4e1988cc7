# The DDL goes into the library as bytes.
set(ddl_file ${PROJECT_SOURCE_DIR}/schemas/store.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ddl_file})
file(READ ${ddl_file} ddl)
# An upgrade runs it on a file that has some of the tables.
string(REGEX REPLACE "CREATE (TABLE|INDEX)" "CREATE \\1 IF NOT EXISTS" ddl "${ddl}")
string(HEX "${ddl}" ddl)
string(REGEX REPLACE "(..)" "0x\\1," ddl ${ddl})
file(CONFIGURE OUTPUT store_sql.inc CONTENT "${ddl}\n")
