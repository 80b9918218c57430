// All algorithms. Each has a header of its own, which compiles faster.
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
