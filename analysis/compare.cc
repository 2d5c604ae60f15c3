#include "analysis/compare.h"

#include <map>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "analysis/repeats.h"
#include "analysis/rules/rules.h"
#include "counters/catalogue/catalogue.h"
#include "kernels/bundle.h"

namespace gpufarm {
namespace {

// One result for each device and case, in the order of their first.
std::vector<v1::Result> Condensed(const std::vector<v1::Result>& results) {
  std::vector<std::vector<const v1::Result*>> groups;
  std::map<std::pair<std::string, std::string>, size_t> group_of;
  for (const v1::Result& result : results) {
    if (result.measurement().outcome() == v1::Measurement::unsupported) continue;
    const auto [entry, added] =
        group_of.emplace(std::pair(result.device().name(), CaseKey(result)), groups.size());
    if (added) groups.emplace_back();
    groups[entry->second].push_back(&result);
  }
  std::vector<v1::Result> condensed;
  for (const std::vector<const v1::Result*>& group : groups) {
    condensed.push_back(*group.back());
    std::vector<const v1::Measurement*> measurements;
    for (const v1::Result* result : group) {
      if (result->measurement().outcome() == v1::Measurement::ok)
        measurements.push_back(&result->measurement());
    }
    if (!measurements.empty())
      *condensed.back().mutable_measurement() = MedianMeasurement(measurements);
  }
  return condensed;
}

// Those of `candidates` that are most like the result's own device.
std::vector<const v1::Result*> Counterparts(const v1::Result& result,
                                            const std::vector<const v1::Result*>& candidates) {
  const auto likeness = [&](const v1::Result* other) {
    return other->device().name() == result.device().name()     ? 2
           : other->device().model() == result.device().model() ? 1
                                                                : 0;
  };
  int best = 0;
  for (const v1::Result* candidate : candidates) best = std::max(best, likeness(candidate));
  std::vector<const v1::Result*> counterparts;
  absl::c_copy_if(candidates, std::back_inserter(counterparts),
                  [&](auto* other) { return likeness(other) == best; });
  return counterparts;
}

v1::MetricComparison::Verdict VerdictOn(const v1::Metric& metric, const Sample& left,
                                        const Sample& right) {
  const double a = *left.Get(metric.name());
  const double b = *right.Get(metric.name());
  if (!BeyondNoise(metric.name(), a, b, 0.5)) return v1::MetricComparison::same;
  const bool rough = metric.follows() != v1::Metric::speed && !left.IsTwinOf(right) &&
                     ComparabilityOf(metric, left.chip(), right.chip()) == v1::Metric::roughly;
  if (!BeyondNoise(metric.name(), a, b, rough ? 2 : 1)) return v1::MetricComparison::unknown;
  if (metric.name() != "duration_ns" || !left.Timed() || !right.Timed())
    return v1::MetricComparison::different;
  const bool apart = left.TimeQuantile(0.75) < right.TimeQuantile(0.25) ||
                     right.TimeQuantile(0.75) < left.TimeQuantile(0.25);
  return apart ? v1::MetricComparison::different : v1::MetricComparison::unknown;
}

v1::CaseComparison CompareCase(const v1::Result& left_result, const v1::Result& right_result) {
  const Sample left(left_result, ChipOf(left_result));
  const Sample right(right_result, ChipOf(right_result));
  v1::CaseComparison compared;
  *compared.mutable_case_() = left.measurement().case_();
  compared.set_left_device(left.device());
  compared.set_right_device(right.device());
  for (const v1::Metric& metric : TheCatalogue().metric()) {
    if (!left.Get(metric.name()) || !right.Get(metric.name())) continue;
    if (!Comparable(metric.name(), left, right)) {
      compared.add_not_comparable(metric.name());
      continue;
    }
    v1::MetricComparison& row = *compared.add_metrics();
    row.set_metric(metric.name());
    row.set_left(*left.Get(metric.name()));
    row.set_right(*right.Get(metric.name()));
    row.set_verdict(VerdictOn(metric, left, right));
    if (row.left() == 0) continue;
    row.set_ratio(row.right() / row.left());
    if (left.GetOr(metric.requests(), 0) > 0 && right.GetOr(metric.requests(), 0) > 0) {
      row.set_requests_ratio(*right.Get(metric.requests()) / *left.Get(metric.requests()));
      row.set_per_request_ratio(row.ratio() / row.requests_ratio());
    }
  }
  return compared;
}

// Judges both sides as one set of devices, each named after its side.
std::vector<v1::Finding> FindingsBetween(const ComparisonSide& left, const ComparisonSide& right) {
  std::vector<v1::Result> results;
  std::map<std::string, const ComparisonSide*> side_of;
  for (const ComparisonSide* side : {&left, &right}) {
    for (v1::Result result : side->results) {
      std::string& name = *result.mutable_device()->mutable_name();
      if (name != side->label) absl::StrAppend(&name, " (", side->label, ")");
      side_of[name] = side;
      results.push_back(std::move(result));
    }
  }
  const DeviceSpecs specs = SpecsFor(results, {});
  std::vector<v1::Finding> findings = ApplyRules(Study(results, specs, nullptr));
  const auto says_nothing_of_the_change = [&](const v1::Finding& finding) {
    const bool on_both = absl::c_any_of(finding.devices(), [&](const std::string& device) {
      return side_of[device] != side_of[finding.devices(0)];
    });
    return finding.kind() == v1::Finding::model_gap ||
           (finding.kind() == v1::Finding::advice && on_both);
  };
  findings.erase(std::remove_if(findings.begin(), findings.end(), says_nothing_of_the_change),
                 findings.end());
  return findings;
}

}  // namespace

v1::Comparison CompareResults(ComparisonSide left, ComparisonSide right) {
  left.results = Condensed(left.results);
  right.results = Condensed(right.results);
  v1::Comparison comparison;
  comparison.set_left(left.label);
  comparison.set_right(right.label);

  std::map<std::string, std::vector<const v1::Result*>> on_right;
  for (const v1::Result& result : right.results) on_right[CaseKey(result)].push_back(&result);
  std::set<std::string> on_left;
  for (const v1::Result& result : left.results) {
    const bool first = on_left.insert(CaseKey(result)).second;
    const std::vector<const v1::Result*> others = Counterparts(result, on_right[CaseKey(result)]);
    if (others.empty() && first) comparison.add_only_left(CaseTitle(result.measurement().case_()));
    for (const v1::Result* other : others) *comparison.add_cases() = CompareCase(result, *other);
  }
  std::set<std::string> listed = on_left;
  for (const v1::Result& result : right.results) {
    if (listed.insert(CaseKey(result)).second)
      comparison.add_only_right(CaseTitle(result.measurement().case_()));
  }

  // A case that one side lacks has no change to explain.
  for (ComparisonSide* side : {&left, &right}) {
    std::vector<v1::Result> common;
    absl::c_copy_if(side->results, std::back_inserter(common), [&](const v1::Result& result) {
      return on_left.count(CaseKey(result)) > 0 && !on_right[CaseKey(result)].empty();
    });
    side->results = std::move(common);
  }
  for (v1::Finding& finding : FindingsBetween(left, right))
    *comparison.add_findings() = std::move(finding);
  return comparison;
}

}  // namespace gpufarm
