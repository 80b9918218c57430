set(chart ${PROJECT_SOURCE_DIR}/benchmarks/chart)
sluice_expect(chart.takes_medians_and_the_best_baseline 0 "^jobs/2000: skipped.*14: 2 us, 1.50 times as fast .*Picture: speed.svg$"
              COMMAND ${chart} ${CMAKE_CURRENT_SOURCE_DIR}/made_up.json speed.svg)
sluice_expect(chart.refuses_other_files 1 "holds no results" COMMAND ${chart} ${CMAKE_CURRENT_LIST_FILE} other.svg)
