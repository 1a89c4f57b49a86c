# Data flows one way: load -> analysis -> wording -> render. Each stage is a library that may call
# only those that it USES. The command links them all, which would hide a call the wrong way, so each
# stage is also linked whole into an empty program, with nothing but what it uses.
set(empty_main "${CMAKE_CURRENT_BINARY_DIR}/empty_main.c")
file(CONFIGURE OUTPUT "${empty_main}" CONTENT "int main(void) { return 0; }\n")
add_library(empty_main OBJECT "${empty_main}")
add_custom_target(stages)

function(stage name)
  cmake_parse_arguments(PARSE_ARGV 1 stage "" "" USES)
  add_library(${name} STATIC ${stage_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC ${stage_USES})
  add_executable(${name}_alone $<TARGET_OBJECTS:${name}>)
  target_link_libraries(${name}_alone PRIVATE empty_main ${stage_USES})
  add_dependencies(${name}_alone ${name})
  add_dependencies(stages ${name}_alone)
endfunction()

stage(basics declaration.c escape.c histogram.c util.c USES common m)

stage(load load/arguments.c load/launches.c load/origins.c load/recording.c load/sql.c
      load/tables.c load/timeline.c load/traces.c
      USES basics schema)
embed(load load/statements.sql)

stage(analysis
      analysis/accesses.c
      analysis/causes.c
      analysis/advice.c
      analysis/compare.c
      analysis/contention.c
      analysis/explanation.c
      analysis/figures.c
      analysis/findings.c
      analysis/footprint.c
      analysis/gaps.c
      analysis/gates.c
      analysis/layout.c
      analysis/library.c
      analysis/match_lines.c
      analysis/model.c
      analysis/notes.c
      analysis/profile.c
      analysis/ranking.c
      analysis/samples.c
      analysis/totals.c
      analysis/wavefronts.c
      analysis/rules/bounds.c analysis/rules/conditions.c analysis/rules/coordinates.c
      analysis/rules/digits.c analysis/rules/evaluate.c analysis/rules/expression.c analysis/rules/loop.c
      analysis/rules/rows.c analysis/rules/rule.c analysis/rules/simulate.c
      analysis/rules/staircase.c analysis/rules/sums.c analysis/rules/twists.c
      analysis/fixes/align_offset.c analysis/fixes/block_shape.c analysis/fixes/interleave_lanes.c
      analysis/fixes/example.c
      analysis/fixes/keep_in_registers.c analysis/fixes/layout.c analysis/fixes/pad_pitch.c
      analysis/fixes/pad_shared.c analysis/fixes/predict.c analysis/fixes/reduce_first.c
      analysis/fixes/reorder.c analysis/fixes/scorer.c analysis/fixes/sequential_addressing.c
      analysis/fixes/shared_tile.c analysis/fixes/struct_of_arrays.c
      analysis/fixes/swap_dimensions.c analysis/fixes/swizzle_shared.c
      analysis/fixes/transpose_layout.c analysis/fixes/vector_access.c analysis/fixes/warp_per_row.c
      analysis/time/accesses.c
      analysis/time/average.c
      analysis/time/gains.c
      analysis/time/grid.c
      analysis/time/layout_gain.c
      analysis/time/machine.c
      analysis/time/time.c
      analysis/time/work.c
      USES basics)

stage(wording
      wording/access.c
      wording/causes.c
      wording/advice.c
      wording/comparison.c
      wording/findings.c
      wording/fixes.c
      wording/kernel.c
      wording/kernel_names.c
      wording/layout.c
      wording/line.c
      wording/names.c
      wording/notation.c
      wording/numbers.c
      wording/origins.c
      wording/page.c
      wording/parse.c
      wording/reasons.c
      wording/time.c
      wording/transfers.c
      USES analysis rows)

stage(render
      render/advice.c
      render/diff.c
      render/document.c
      render/explain_text.c
      render/fields.c
      render/json.c
      render/kernel_table.c
      render/launch_list.c
      render/listing.c
      render/page/chart.c render/page/diff.c render/page/kernel.c render/page/line.c
      render/page/page.c render/page/report.c render/page/table.c
      render/picture.c
      render/report_text.c
      render/source_text.c
      render/text.c
      USES wording)
embed(render render/page/page.html render/page/page.css
      render/page/address.js render/page/changes.js render/page/chart.js render/page/diff.js
      render/page/dom.js render/page/kernel.js render/page/line.js render/page/main.js
      render/page/table.js render/page/warp.js)

add_executable(sectorlens main.c verbs/advise.c verbs/arguments.c verbs/check.c verbs/diff.c verbs/explain.c
               verbs/merge.c verbs/model.c verbs/output.c verbs/query.c verbs/report.c verbs/stages.c)
embed(sectorlens help.txt)
target_link_libraries(sectorlens PRIVATE load render)
add_dependencies(sectorlens stages)
if(HAVE_CUDA)
  target_sources(sectorlens PRIVATE probe.c verbs/doctor.c verbs/metrics.c verbs/record.c)
  target_link_libraries(sectorlens PRIVATE vendor collector_pure)
else()
  target_sources(sectorlens PRIVATE verbs/without_cuda.c)
endif()
set_target_properties(sectorlens PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
install(TARGETS sectorlens RUNTIME DESTINATION bin)
