#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/views/listing.h"
#include "proto/farm.pb.h"

namespace gpufarm {

// By the catalogue's name, or else the profiler's own.
std::optional<double> ValueNamed(const v1::Result& result, const std::string& metric);
std::optional<v1::Band> BandNamed(const v1::Result& result, const std::string& metric);
// The same for people, or "-". A profiler's counter takes the unit of the metric that it is.
std::string ValueCell(const v1::Result& result, const std::string& metric);
std::string PredictionCell(const v1::Result& result, const std::string& metric);

// The result's failure, or else what became of its output: "compile error", "matches golden".
std::string OutcomeText(const v1::Result& result);

// A row for each result of any runs and devices. With no `metrics`, people get the time and the
// DRAM traffic, and CSV has the whole catalogue. For JSON there are no rows.
Table ResultRows(const v1::ResultList& list, const std::vector<std::string>& metrics,
                 Format format);

}  // namespace gpufarm
