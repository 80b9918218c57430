// The core and all algorithms. Each also has a header of its own, which compiles faster.
//
// - Every algorithm submits tasks and returns at once. Results and counts stay on the device.
// - An input is a buffer of any rank, taken through all its rows, or a named borrow. Reductions to one value and the
// element-wise tasks also take blocks.
// - The result goes into new memory, or into `out`, an optional last argument. Either way it is returned.
// - Functions and operators are `SLUICE_FN` lambdas or functors.
// - `init` sets the type in which elements are combined. That type must be trivially copyable and
//   default-constructible.
// - Sizes that do not match, and a buffer `out` that overlaps an input, throw at the call. Only `transform` and the
//   scans may write over exactly their input.
// - Results have the same bits at every run on one device, except where `inclusive_scan`, `exclusive_scan` and
//   `reduce_by_key` say otherwise. Rounding may differ between the CPU and a GPU, and between kinds of GPU.
//
// Elements, keys and values may have any size, and an alignment of up to 256 bytes. With nvcc's `-Ofc=max`, no device
// function can return a type that is aligned to 256 bytes.
//
// - Integers, with `bool`, the character types and `__int128`, are *numbers*, as `histogram` and `iota` require.
// - So are `float`, `double`, `__half`, `__nv_bfloat16`, and CUDA's 8-, 6- and 4-bit floats, all with the same rules
//   for NaN, zeros and infinities. Those under 16 bits have no `+`, so give a sum a wider `init`.
// - So is `_Float16` under g++ and clang++. nvcc has no device code for it, and the call does not compile.
// - So is `long double` on the CPU. On a GPU the call throws, since device code takes it for a `double`; keep it out of
//   structs and tasks' arguments there too.
// - Enums and structs need `<` for `min`, `max`, their `arg` forms and a sort without `less`; `==` for `unique` and as
//   keys of `reduce_by_key`; and `+` for `plus`. One that lacks it gets a short compile error.
//
// The type in which a reduction or scan combines must fit among a kernel's 32 KiB of arguments. A GPU's thread holds up
// to a few dozen such values on its stack, and CUDA sets that much aside for every thread that the GPU can run: on an
// H100, 1 GiB for each 4 KiB of stack. So combine small values, such as an index in place of a large element.
#pragma once

#include <sluice/algorithm/extrema.hpp>
#include <sluice/algorithm/histogram.hpp>
#include <sluice/algorithm/reduce.hpp>
#include <sluice/algorithm/scan.hpp>
#include <sluice/algorithm/segmented.hpp>
#include <sluice/algorithm/select.hpp>
#include <sluice/algorithm/sort.hpp>
#include <sluice/algorithm/transform.hpp>
#include <sluice/sluice.hpp>
