file(GLOB report_sources CONFIGURE_DEPENDS *.c)
add_library(reports STATIC ${report_sources})
target_link_libraries(reports PUBLIC PkgConfig::GLIB "${JANSSON_LIBRARY}" m)
