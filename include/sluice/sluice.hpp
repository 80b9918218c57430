// The core of Sluice: runtimes, data and tasks.
//
// It includes all but the headers for algorithms, teams, loops, transforms, complex numbers, pipelines, messages and
// other libraries. These rules hold in every header, unless a declaration says otherwise:
//
// - **Order.** A call that submits a task returns at once. For the data that tasks are given, the results are those of
//   running each to its end in the order submitted. Across threads, that is the program's happens-before order.
// - **Runtimes.** Whatever makes data takes a runtime first, or else uses `default_runtime()`. A task runs on the
//   runtime of its data.
// - **Threads.** Any thread may submit and wait. Threads may share a handle, unless one of them assigns to it.
// - **Lifetimes.** A task keeps its data alive, and data its runtime. Handles may die in any order, on any thread, with
//   work in flight, before or after `main` ends. Pending tasks finish at exit, with all that they submit.
// - **Sizes** may be of any integer type, and zero is valid everywhere.
// - **Errors.** Bad input throws `sluice::error` from the call, which then submits nothing. A task that fails spoils
//   what it writes, and a wait on that throws.
#pragma once

#include <sluice/access.hpp>
#include <sluice/atomic.hpp>
#include <sluice/block.hpp>
#include <sluice/borrow.hpp>
#include <sluice/buffer.hpp>
#include <sluice/copy.hpp>
#include <sluice/error.hpp>
#include <sluice/for_each.hpp>
#include <sluice/host.hpp>
#include <sluice/launch.hpp>
#include <sluice/memory_resource.hpp>
#include <sluice/per_lane.hpp>
#include <sluice/range.hpp>
#include <sluice/runtime.hpp>
#include <sluice/scalar.hpp>
#include <sluice/stream.hpp>
#include <sluice/task_name.hpp>
#include <sluice/token.hpp>
#include <sluice/view.hpp>
