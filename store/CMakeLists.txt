gpufarm_library(gpufarm_store
  FOLDERS . access fleet notifying operating queries results sql views watching
  USES gpufarm_app gpufarm_proto)
target_link_libraries(gpufarm_store PRIVATE PkgConfig::pq PkgConfig::pqxx PkgConfig::zstd)

file(GLOB migrations CONFIGURE_DEPENDS migrations/*.sql)
gpufarm_embed(gpufarm_store MigrationFiles ${CMAKE_CURRENT_SOURCE_DIR}/migrations ${migrations})
gpufarm_embed(gpufarm_store ViewFiles ${CMAKE_CURRENT_SOURCE_DIR}/views
  ${CMAKE_CURRENT_SOURCE_DIR}/views/views.sql)
