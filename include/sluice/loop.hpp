// Loops that run on the device without the host.
#pragma once

#include <sluice/loop/iterate.hpp>
#include <sluice/loop/repeat_until.hpp>
