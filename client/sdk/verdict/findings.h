// The report's items in words. Each is "none" if there is nothing to tell.
#pragma once

#include <string>

#include "tumble/v1/report.pb.h"

namespace tumble::client {

std::string DescribeMoving(const v1::Report& report);
std::string DescribeOverlap(const v1::Report& report);
std::string DescribeFallen(const v1::Report& report);
std::string DescribeEnergyGains(const v1::Report& report);
std::string DescribeBreaks(const v1::Report& report);

// All five, each after a line break.
std::string DescribeFindings(const v1::Report& report);

}  // namespace tumble::client
