add_library(schema STATIC database.c merge.c migrate.c rows.c sample_codec.c samples.c sql.c writer.c)
embed(schema migrations/format_1.sql migrations/format_2.sql views.sql
      merge.sql migrate.sql samples.sql write.sql)
target_include_directories(schema SYSTEM PUBLIC "${SQLITE_HEADERS}")
target_link_libraries(schema PUBLIC common "${SQLITE_ARCHIVE}" Threads::Threads m ${CMAKE_DL_LIBS})
