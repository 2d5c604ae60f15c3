#pragma once

#include <string>

#include "proto/measurement.pb.h"

namespace gpufarm {

// One launch: a heading, then its metrics, or with `native` its profiler's own counters.
std::string MeasurementText(const v1::Measurement& measurement, bool native);

// Tells standard error what a file's reader left out or doubted.
void ReportWarnings(const std::string& file, const v1::Profile& profile);
void ReportWarning(const std::string& file, const std::string& warning);

}  // namespace gpufarm
