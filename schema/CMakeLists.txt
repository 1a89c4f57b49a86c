add_library(rows STATIC rows.c) # apart, so that it can be used without SQLite
target_link_libraries(rows PUBLIC common)

add_library(schema STATIC database.c merge.c migrate.c sample_codec.c samples.c sql.c writer.c)
embed(schema migrations/format_1.sql migrations/format_2.sql views.sql
      merge.sql migrate.sql samples.sql write.sql)
target_include_directories(schema SYSTEM PUBLIC "${SQLITE_HEADERS}")
target_link_libraries(schema PUBLIC rows "${SQLITE_ARCHIVE}" Threads::Threads m ${CMAKE_DL_LIBS})
