add_executable(example_tests cavity_test.cpp chart_test.cpp correlate_test.cpp mixture_test.cpp table_test.cpp)
target_link_libraries(example_tests PRIVATE cavity_flow correlate_jobs mixture_fit GTest::gtest_main)
target_compile_options(example_tests PRIVATE ${optimisation})
if(CMAKE_CXX_FLAGS MATCHES -fsanitize OR (SLUICE_CUDA AND CMAKE_CUDA_FLAGS_RELEASE MATCHES "-O0"))
  set(is_full_speed 0)
else()
  set(is_full_speed $<CONFIG:Release,RelWithDebInfo>)
endif()
set_source_files_properties(cavity_test.cpp PROPERTIES COMPILE_DEFINITIONS IS_FULL_SPEED=${is_full_speed})
sluice_warnings(example_tests)
gtest_discover_tests(example_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

# A single file must print what the pattern says, on the default device or, given RANKS, on so many ranks.
function(single_file_prints name pattern)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "RANKS" "FLAGS")
  cmake_path(GET name STEM file)
  get_property(command GLOBAL PROPERTY sluice_command_${file})
  if(NOT command)
    sluice_expect(single_file.${name} 0 "" COMMAND sh -c "echo skipped: this build lacks what it needs && exit 77")
  elseif(arg_RANKS)
    sluice_expect_ranks(single_file.${name} ${arg_RANKS} 0 "${pattern}" COMMAND ${command})
  else()
    sluice_expect(single_file.${name} 0 "${pattern}" COMMAND ${command} ${arg_FLAGS})
    set_tests_properties(single_file.${name} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: .* needs a GPU")
  endif()
endfunction()
single_file_prints(01_for_each "3 6 9 12 of which 3 are above 5$")
single_file_prints(02_kernel "y runs from 7.5 to 7.5$")
single_file_prints(03_library_call "the dot product is 32$")
single_file_prints(04_overlap "the parts hold 1 4 9 16$")
single_file_prints(05_host_tasks "step 1: 3.step 2: 9.step 3: 27$")
single_file_prints(06_borrow "squared: 1 4 9.and again: 25 16 81$")
single_file_prints(07_algorithms "500 odd squares add up to 166666500$")
# After n steps of this diffusion, the middle has C(2n, n) / 4^n of the heat. So also in 14_mpi_halos.
single_file_prints(08_replay "the middle is at 0.7979 degrees.[0-9]+ of [0-9]+ tasks were replayed$")
single_file_prints(09_repeat_until "1.414214 3.000000 1000.000000 after 14 steps$")
single_file_prints(10_iterate "the centre is at 25.00 degrees$")
single_file_prints(11_threads "64 threads counted 208000.[0-9]+ tasks shared a launch$")
single_file_prints(12_pipeline "1000000 means, from 1 to 2999998$")
single_file_prints(13_fft "both tones is 3.000.*low tone is 2.000$")
single_file_prints(14_mpi_halos "on 2 ranks, the middle is at 7.9589 degrees" RANKS 2)
# Two runtimes print these, in either order.
set(found "The check found: .*15_diagnostics.cpp:[0-9]+ reads memory that no task has written")
set(loss "A wait inside a loop: to_vector .count.")
single_file_prints(15_diagnostics "${found}.*${loss}|${loss}.*${found}")
set(accurate "the mean error of L is [0-9.]+e-1[4-9]")
single_file_prints(16_cholesky "${accurate}, and 0 MiB were evicted$")
single_file_prints(16_cholesky.spills "${accurate}, and [1-9][0-9]+ MiB were evicted$" FLAGS --memory-limit 16)
# By the series for a unit square, the middle sags by 0.073671.
single_file_prints(17_sparse_cg "the middle sags by 0.07367, after [0-9]+ steps.0 loops were driven from the host$")
single_file_prints(18_network "the loss fell from [0-9.]+ to 0.0[0-9]+.[0-9]+ of [0-9]+ tasks were replayed$")
single_file_prints(19_devices "[2-9] runtimes, [0-9] of them on a GPU, give the same plate as one$")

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
sluice_expect(correlate.gaps_in_other_columns 0 "5 rows.*A +1.000000 +-1.000000"
  COMMAND ${correlate} --threads 4 --columns A,B ${tables}/gaps.csv)
sluice_expect(correlate.help 0 "--jobs-per-thread" COMMAND ${correlate} --help)

function(correlate_refuses name pattern)
  sluice_expect(correlate.refuses_${name} 1 "^correlate: .*${pattern}" COMMAND ${correlate} ${ARGN})
endfunction()
correlate_refuses(zero_price "zero_price.csv: line 3: B is 0" ${tables}/zero_price.csv)
correlate_refuses(gap "gaps.csv: line 2: C has no value" --columns A,C ${tables}/gaps.csv)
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

set(mixture $<TARGET_FILE:mixture>)

sluice_expect(mixture.old_faithful 0
  "Log-likelihood -1130.264 after [0-9]+ iterations..Component 1, weight 0.355873.*eruptions +2.036388 .*waiting +54.478516 .*Component 2, weight 0.644127.*eruptions +4.289662 .*waiting +79.968115 "
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with_data faithful.csv ${mixture} --picture faithful.svg)
sluice_expect(mixture.known_answers 0
  "weight 0.500000.* 1.000000 +1.000000 .* 2.000000 .* 4.000000.*weight 0.500000.* 101.000000 +1.000000 +1.000000.* 52.000000 +1.000000 +2.000000"
  COMMAND ${mixture} --picture known.svg ${tables}/two_groups.csv)
sluice_expect(mixture.made_up_points 0 "5000 rows of 3 columns.*Component 4.*Device: c.*Sluice: [0-9]+ iterations.*Picture: made_up.svg"
  COMMAND ${mixture} --points 5000 --dimensions 3 --picture made_up.svg)
sluice_expect(mixture.one_column 0 "3 rows of 1 column.*A +2.333333 +1.555556"
  COMMAND ${mixture} --columns A --components 1 --picture one_column.svg ${tables}/constant.csv)
sluice_expect(mixture.gaps_in_other_columns 0 "5 rows of 2 columns.*A +4.000000 +6.000000 .*B +3.320000 "
  COMMAND ${mixture} --columns A,B --components 1 --picture gaps.svg ${tables}/gaps.csv)
sluice_expect(mixture.degenerate 0 "Degenerate"
  COMMAND ${mixture} --columns A --components 3 --picture degenerate.svg ${tables}/constant.csv)
sluice_expect(mixture.stops_early 0 "after 13 iterations, not converged"
  COMMAND ${mixture} --points 500 --tolerance 0 --max-iterations 13 --picture early.svg)
sluice_expect(mixture.help 0 "--compare-thrust" COMMAND ${mixture} --help)
sluice_expect(mixture.refuses_thrust_on_the_cpu 1 "needs a GPU" SLUICE_DEVICE=cpu COMMAND ${mixture} --compare-thrust)

function(mixture_refuses name pattern)
  sluice_expect(mixture.refuses_${name} 1 "mixture: .*${pattern}" COMMAND ${mixture} ${ARGN})
endfunction()
mixture_refuses(constant_column "constant.csv: 'B' never changes" ${tables}/constant.csv)
mixture_refuses(too_few_rows "4 components need as many different rows, found 3" --columns A --components 4 ${tables}/constant.csv)
mixture_refuses(gap "gaps.csv: line 2: C has no value" --columns A,C ${tables}/gaps.csv)
mixture_refuses(one_row "needs 2 rows, found 1" --points 1)
mixture_refuses(repeated_column "'A' twice" --columns A,A ${tables}/constant.csv)
mixture_refuses(absent_file "absent.csv: No such file" ${tables}/absent.csv)
mixture_refuses(points_and_file "excludes" --points 10 ${tables}/constant.csv)
mixture_refuses(no_components "--components" --components 0)
mixture_refuses(negative_points "--points" --points -5)
mixture_refuses(nine_dimensions "--dimensions" --dimensions 9)
mixture_refuses(bad_tolerance "--tolerance" --tolerance nan)
mixture_refuses(unwritable_picture "cannot write absent/fit.svg: No such file" --points 100 --picture absent/fit.svg)
configure_file(tables/two_groups.csv own_picture.csv COPYONLY)
mixture_refuses(picture_over_table "would overwrite" --picture ./own_picture.csv own_picture.csv)

# TeaLeaf's published answers are 108.4697720003111, 103.4697091898282 and 97.27733205075556. Each pattern allows less
# than 1e-8 of its answer.
set(heat $<TARGET_FILE:heat>)
sluice_expect(heat.published_answer 0 "Step 1 of 1: [0-9]+ iterations.*Temperature sum 108.46977[12][0-9]+..Device: .*Picture: 64.svg"
  COMMAND ${heat} --cells 64 --steps 1 --picture 64.svg)
foreach(case "512;20;103.46970(8[2-9]|9)" "1000;10;97.27733(1[1-9]|2)")
  list(POP_FRONT case cells steps)
  sluice_expect(cuda/heat.published_answer_at_${cells} 0 "Temperature sum ${case}" SLUICE_DEVICE=cuda
    COMMAND ${heat} --cells ${cells} --steps ${steps} --picture ${cells}.svg)
  set_tests_properties(cuda/heat.published_answer_at_${cells} PROPERTIES SKIP_REGULAR_EXPRESSION "heat: .*no GPU")
endforeach()
sluice_expect(heat.one_cell 0 "Temperature sum 0.100000000000" COMMAND ${heat} --cells 1 --picture 1.svg)
sluice_expect(heat.help 0 "--cells" COMMAND ${heat} --help)
sluice_expect(heat.refuses_no_cells 1 "heat: --cells" COMMAND ${heat} --cells 0)
sluice_expect(heat.refuses_no_steps 1 "heat: --steps" COMMAND ${heat} --steps 0)
sluice_expect(heat.refuses_unwritable_picture 1 "heat: cannot write absent/heat.svg" COMMAND ${heat} --cells 4 --picture absent/heat.svg)

set(cavity $<TARGET_FILE:cavity>)

sluice_expect(cavity.own_lines 0 "Re 100 on 9 x 9 .*change. +50 .* 100 .*Steady after [0-9]+ steps.Main vortex[^L]*Device: c.*Picture: own_lines.svg"
  COMMAND ${cavity} --grid 9 --snapshot-every 50 --picture own_lines.svg)
sluice_expect(cavity.known_differences 0 "Ghia and Shin.*u 0.2500 at y = 1.0000.*v 0.1250 at x = 1.0000"
  COMMAND ${cavity} --grid 8 --max-steps 5 --ghia-u ${tables}/walls.csv --ghia-v ${tables}/walls.csv --picture walls.svg)
sluice_expect(cavity.gaps_in_other_columns 0 "u 0.2500 at y = 1.0000"
  COMMAND ${cavity} --grid 8 --max-steps 5 --ghia-u ${tables}/walls_with_gaps.csv --picture walls_with_gaps.svg)
sluice_expect(cavity.stops_early 0 "Not steady after 13 steps" COMMAND ${cavity} --grid 9 --max-steps 13 --picture unsteady.svg)
sluice_expect(cavity.help 0 "--ghia-u" COMMAND ${cavity} --help)

function(cavity_refuses name pattern)
  sluice_expect(cavity.refuses_${name} 1 "cavity: .*${pattern}" COMMAND ${cavity} ${ARGN})
endfunction()
cavity_refuses(diverging_flow "diverged by step 50.*--time-step below 1" --grid 17 --time-step 1 --snapshot-every 50)
cavity_refuses(no_reynolds "--reynolds: 0 is not between" --reynolds 0)
cavity_refuses(bad_reynolds "--reynolds: nan is not between" --reynolds nan)
cavity_refuses(tiny_grid "--grid" --grid 4)
cavity_refuses(backward_time "--time-step: -1 is not between" --time-step -1)
cavity_refuses(no_steps "--max-steps" --max-steps 0)
cavity_refuses(no_snapshots "--snapshot-every" --snapshot-every 0)
cavity_refuses(bad_tolerance "--tolerance: inf is not between" --tolerance inf)
cavity_refuses(absent_table "absent.csv: No such file" --ghia-v ${tables}/absent.csv)
cavity_refuses(other_reynolds "walls.csv: .*'u_re400'.*'u_re100'" --reynolds 400 --ghia-u ${tables}/walls.csv)
cavity_refuses(gap "gaps.csv: line 2: u_re400 has no value" --reynolds 400 --ghia-u ${tables}/walls_with_gaps.csv)
cavity_refuses(swapped_tables "outside.csv: .*named 'x'" --ghia-v ${tables}/outside.csv)
cavity_refuses(place_outside "outside.csv: line 3: y is not between 0 and 1" --ghia-u ${tables}/outside.csv)
cavity_refuses(other_units "walls.csv: line 3: u_re50 is faster than the lid" --reynolds 50 --ghia-u ${tables}/walls.csv)
cavity_refuses(unwritable_picture "cannot write absent/flow.svg: No such file" --grid 5 --max-steps 1 --picture absent/flow.svg)
configure_file(tables/walls.csv own_walls.csv COPYONLY)
cavity_refuses(picture_over_table "would overwrite" --picture ./own_walls.csv --ghia-v own_walls.csv)

if(SLUICE_MPI)
  sluice_expect(cavity.same_on_1_to_4_ranks 0 "the same on 4 ranks$" MPIRUN=${MPIEXEC_EXECUTABLE}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/same_on_ranks ${cavity} --grid 15 --reynolds 50 --snapshot-every 20 --tolerance 1e-3)
  sluice_expect_ranks(cavity.ranks_refuse_on_chip 2 1 "cavity: --on-chip" COMMAND ${cavity} --on-chip)
  sluice_expect_ranks(cavity.ranks_refuse_few_rows 4 1 "cavity: --grid 5 has rows for 3 ranks" COMMAND ${cavity} --grid 5)
  sluice_expect_ranks(cavity.ranks_refuse_diverging_flow 2 1 "cavity: the flow diverged by step 5"
    COMMAND ${cavity} --grid 9 --time-step 1 --snapshot-every 5)
else()
  sluice_expect(cavity.refuses_ranks 1 "built without MPI" OMPI_COMM_WORLD_SIZE=2 COMMAND ${cavity})
endif()

if(TARGET sluice::fft)
  target_sources(example_tests PRIVATE filter_files_test.cpp filter_test.cpp)
  target_link_libraries(example_tests PRIVATE filter_passes)
  target_compile_definitions(example_tests PRIVATE HAS_FFTW=$<BOOL:${SLUICE_FFTW}>)

  set(filter $<TARGET_FILE:filter>)
  string(REPEAT "3\n1\n2\n2\n" 1024 tone)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/tone.txt "${tone}")
  string(REPEAT "3\n" 256 flat)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/flat.txt "${flat}")

  function(filter_refuses name pattern)
    sluice_expect(filter.refuses_${name} 1 "filter: .*${pattern}" COMMAND ${filter} ${ARGN})
  endfunction()
  filter_refuses(no_rate "tone.txt: .*pass --rate" tone.txt)
  filter_refuses(bad_rate "--rate: nan is not between" --rate nan tone.txt)
  filter_refuses(absent_file "absent.wav: No such file" absent.wav)
  filter_refuses(few_samples "walls.csv: a spectrum needs 256 samples, found 2" --rate 1 --channel 1 ${tables}/walls.csv)
  filter_refuses(band_beyond_nyquist "tone.txt: .*Nyquist frequency, 50 Hz" --rate 100 --band 40,60 tone.txt)
  filter_refuses(backward_band "from 20 to 10 Hz must rise" --band 20,10)
  filter_refuses(too_many_taps "pass a --transition above" --band 10,10.00001)
  filter_refuses(output_over_recording "--output would overwrite" --rate 100 --output ./tone.txt tone.txt)
  filter_refuses(picture_over_recording "--picture would overwrite" --rate 100 --picture ./tone.txt tone.txt)
  filter_refuses(picture_over_output "overwrite the output" --rate 100 --picture ./both --output both tone.txt)
  filter_refuses(unwritable_output "cannot write absent/out.txt: No such file" --rate 100 --output absent/out.txt tone.txt)
  sluice_expect(filter.help 0 "--band" COMMAND ${filter} --help)

  # These run transforms, also where there is no GPU.
  if(SLUICE_FFTW)
    set(over_40_db "Cut by ([4-9]|[1-9][0-9])[0-9]\\.[0-9] dB")
    sluice_expect(filter.made_up_hum 0 "Peak at (49\\.99|50[. ]).*${over_40_db}.*Device: c.*Picture: hum.svg"
      COMMAND ${filter} --picture hum.svg)
    sluice_expect(filter.chosen_band 0 "Removing 20 to 30 Hz.*${over_40_db} at 25 Hz.*writing: 100%.*Output: no_tone.txt"
      COMMAND ${filter} --rate 100 --output no_tone.txt --picture tone.svg --band 20,30 tone.txt)
    filter_refuses(no_peak "flat.txt: no narrow peak" --rate 100 flat.txt)
  endif()
endif()

get_property(python GLOBAL PROPERTY sluice_python)
foreach(test cpu/python.numpy cuda/python.torch cuda/python.cupy)
  cmake_path(GET test EXTENSION framework)
  string(SUBSTRING ${framework} 1 -1 framework)
  if(python)
    sluice_expect(${test} 0 "OK$" PYTHONPATH=$<TARGET_FILE_DIR:_diffuse>
                  COMMAND ${python} -B ${CMAKE_CURRENT_SOURCE_DIR}/python_test.py ${framework})
  else()
    sluice_expect(${test} 0 "" COMMAND sh -c "echo 'skipped: it needs Python, DLPack 1.0 and no sanitizer' && exit 77")
  endif()
endforeach()
