add_executable(example_tests correlate_test.cpp table_test.cpp)
target_link_libraries(example_tests PRIVATE correlate_jobs GTest::gtest_main)
target_compile_options(example_tests PRIVATE -Og)
sluice_warnings(example_tests)
gtest_discover_tests(example_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

set(correlate $<TARGET_FILE:correlate>)
set(tables ${CMAKE_CURRENT_SOURCE_DIR}/tables)

sluice_expect(correlate.stock_indices 0
  "DAX +1.000000 +0.703122 +0.734430 +0.639467.SMI +0.703122 +1.000000 +0.616045 +0.584779.CAC +0.734430 +0.616045 +1.000000 +0.648568.*on 2000 threads"
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with_data eustockmarkets.csv ${correlate} --jobs-per-thread 1)
sluice_expect(correlate.made_up_prices 0 "stock5 .* 1.000000.*Device: c.*150 jobs on 50 threads.*tasks shared a launch"
  COMMAND ${correlate} --threads 50 --jobs-per-thread 3)
sluice_expect(correlate.known_answers 0 "labels: Day.*Up +1.000000 +1.000000 +-1.000000 +n/a.*Flat has no correlation"
  COMMAND ${correlate} --threads 4 ${tables}/known.csv)
sluice_expect(correlate.chosen_columns 0 "Mirror +1.000000 +-1.000000.Up .* 2 +2 +-1.000000.* 3 +1 +-1.000000"
  COMMAND ${correlate} --threads 4 --columns Mirror,Up --windows 2,3 ${tables}/known.csv)
sluice_expect(correlate.chosen_format 0 "A +1.000000 +1.000000"
  COMMAND ${correlate} --threads 4 --separator semicolon --decimal comma ${tables}/ambiguous.csv)
sluice_expect(correlate.help 0 "--jobs-per-thread" COMMAND ${correlate} --help)

function(correlate_refuses name pattern)
  sluice_expect(correlate.refuses_${name} 1 "^correlate: .*${pattern}" COMMAND ${correlate} ${ARGN})
endfunction()
correlate_refuses(zero_price "zero_price.csv: line 3: B is 0" ${tables}/zero_price.csv)
correlate_refuses(two_rows "needs 3 rows of prices, found 2" ${tables}/two_rows.csv)
correlate_refuses(one_column "needs 2 columns" --columns Up ${tables}/known.csv)
correlate_refuses(unknown_column "named 'Down'" --columns Up,Down ${tables}/known.csv)
correlate_refuses(repeated_column "'Up' twice" --columns Up,Up ${tables}/known.csv)
correlate_refuses(ambiguous_file "ambiguous.csv: line 2: .*--decimal" ${tables}/ambiguous.csv)
correlate_refuses(absent_file "absent.csv: No such file" ${tables}/absent.csv)
correlate_refuses(long_window "4 is not between 2 and the 3 returns" --windows 4 ${tables}/known.csv)
correlate_refuses(short_window "1 is not between 2" --windows 1)
correlate_refuses(no_threads "--threads" --threads 0)
correlate_refuses(unknown_mark "--decimal" --decimal dot)
correlate_refuses(unknown_flag "--fast" --fast)
