// The core of Sluice: runtimes, data and tasks.
#pragma once

#include <sluice/access.hpp>
#include <sluice/atomic.hpp>
#include <sluice/borrow.hpp>
#include <sluice/buffer.hpp>
#include <sluice/copy.hpp>
#include <sluice/error.hpp>
#include <sluice/for_each.hpp>
#include <sluice/host.hpp>
#include <sluice/launch.hpp>
#include <sluice/range.hpp>
#include <sluice/runtime.hpp>
#include <sluice/scalar.hpp>
#include <sluice/stream.hpp>
#include <sluice/task_name.hpp>
#include <sluice/token.hpp>
#include <sluice/view.hpp>
