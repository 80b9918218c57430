set(chart ${PROJECT_SOURCE_DIR}/benchmarks/chart)
set(made_up ${CMAKE_CURRENT_SOURCE_DIR}/made_up.json)
sluice_expect(chart.takes_medians_and_the_best_baseline 0
              "loop/2.14: 2 us. +against usual CUDA, stream with 10 us: 5.0 times as fast. +against expert CUDA, graph_pdl with 3 us: 1.5 times as fast"
              COMMAND ${chart} ${made_up} medians.svg)
sluice_expect(chart.counts_usual_variants_as_expert_too 0 "expert CUDA, while_node with 4.1 us: level" COMMAND ${chart} ${made_up} level.svg)
sluice_expect(chart.leaves_out_a_case_whose_baseline_failed 0 "^jobs/2000: skipped: this run lacks shared_streams.loop"
              COMMAND ${chart} ${made_up} skipped.svg)
# The gain of 4 starts where the loss of 4 ends, and is as long.
sluice_expect(chart.draws_a_loss_to_the_left_of_a_tie 0
              "x=.446.7.[^>]*width=.196.7.[^<]*<text[^>]*>4.0 times as fast</text>.<rect x=.250.0.[^>]*width=.196.7.[^<]*<text[^>]*>4.0 times as slow"
              COMMAND sh -c "\"$0\" \"$1\" loss.svg && cat loss.svg" ${chart} ${made_up})
sluice_expect(chart.refuses_other_files 1 "holds no results" COMMAND ${chart} ${CMAKE_CURRENT_LIST_FILE} other.svg)
