#pragma once

#include <deque>

#include "tumble/v1/report.pb.h"

namespace tumble::server {

// Leaves `report` about 1 MiB of entries, and returns the rest in order, in parts of that size.
std::deque<v1::Report> SplitReport(v1::Report& report);

}  // namespace tumble::server
