#include <algorithm>
#include <map>
#include <set>

#include "base/quantile.h"
#include "base/status.h"
#include "coordinator/queries/pager.h"
#include "coordinator/queries/queries.h"
#include "coordinator/queries/run_differences.h"
#include "coordinator/queries/scope.h"
#include "coordinator/watching/watched_metrics.h"
#include "proto/protocol.h"
#include "store/results/runs.h"

namespace gpufarm {
namespace {

constexpr uint32_t kDefaultHistory = 100;
constexpr uint32_t kMostHistory = 1000;
constexpr uint32_t kMostPairs = 5000;
// A page ends early rather than pass these.
constexpr size_t kMostPointsRead = 2'000'000;
constexpr size_t kMostRowBytes = kMaxReplyBytes / 2;

absl::Status ChooseRuns(Transaction& tx, const v1::CompareRunsRequest& request,
                        v1::RunComparison& comparison) {
  ASSIGN_OR_RETURN(*comparison.mutable_right(), LoadRun(tx, request.right_run()));
  std::optional<int64_t> left = request.left_run();
  if (request.left_run() == 0) {
    ASSIGN_OR_RETURN(left, RunBefore(tx, comparison.right().id()));
  }
  if (!left) {
    return absl::NotFoundError(absl::StrCat("run ", comparison.right().id(),
                                            " is the first of its suite and branch: name a run to "
                                            "compare it with"));
  }
  ASSIGN_OR_RETURN(*comparison.mutable_left(), LoadRun(tx, *left));
  return absl::OkStatus();
}

absl::StatusOr<RunPairQuery> PairQueryFor(Transaction& tx, const v1::CompareRunsRequest& request,
                                          const v1::RunComparison& comparison) {
  RunPairQuery query;
  query.left_run = comparison.left().id();
  query.right_run = comparison.right().id();
  ASSIGN_OR_RETURN(query.case_ids, MatchingCases(tx, request.filter()));
  ASSIGN_OR_RETURN(query.device_ids, ChosenDevices(tx, request.filter()));
  const std::set<std::string> asked(request.filter().metrics().begin(),
                                    request.filter().metrics().end());
  for (const std::string& metric : asked) RETURN_IF_ERROR(CheckMetricName(metric));
  query.metrics = asked.empty() ? WatchedMetrics() : std::vector(asked.begin(), asked.end());
  ASSIGN_OR_RETURN(const Pager pager, Pager::For(request.page(), 0, kMostPairs, kMostPairs));
  query.after_id = pager.key();
  query.limit = pager.limit();
  return query;
}

// One page of a comparison.
class RunComparer {
 public:
  RunComparer(const v1::CompareRunsRequest& request, RunPairQuery query, double min_change,
              v1::RunComparison& comparison)
      : request_(request),
        query_(std::move(query)),
        history_(request.history() == 0 ? kDefaultHistory : request.history()),
        min_change_(min_change),
        comparison_(comparison) {}

  absl::Status Compare(Transaction& tx) {
    ASSIGN_OR_RETURN(const std::vector<RunPair> pairs, LoadRunPairs(tx, query_));
    RETURN_IF_ERROR(LoadTitles(tx, pairs));
    for (size_t i = 0; i < pairs.size(); ++i) {
      if (static_cast<int>(i) + 1 == query_.limit || bytes_ > kMostRowBytes ||
          baselines_.size() * history_ > kMostPointsRead) {
        const RunPair& last = pairs[i - 1];
        comparison_.set_next_page_token(
            absl::StrCat(std::max(last.left.result_id, last.right.result_id)));
        break;
      }
      Draft(pairs[i]);
    }
    RETURN_IF_ERROR(LoadBaselines(tx, static_cast<int>(history_), baselines_));
    auto baseline = baselines_.begin();
    for (v1::RunDifference& row : rows_) {
      if (row.has_left() && row.has_right()) JudgeDifference(*baseline++, min_change_, row);
      Keep(std::move(row));
    }
    auto& kept = *comparison_.mutable_differences();
    std::stable_sort(kept.pointer_begin(), kept.pointer_end(),
                     [](const auto* a, const auto* b) { return MattersMore(*a, *b); });
    return absl::OkStatus();
  }

 private:
  absl::Status LoadTitles(Transaction& tx, const std::vector<RunPair>& pairs) {
    std::set<int64_t> case_ids;
    for (const RunPair& pair : pairs) case_ids.insert(pair.case_id);
    ASSIGN_OR_RETURN(cases_, LoadCases(tx, {case_ids.begin(), case_ids.end()}));
    for (const v1::Job& job : comparison_.right().jobs()) devices_[job.device_id()] = job.device();
    return absl::OkStatus();
  }

  bool GivesRow(const RunPair& pair, size_t index) const {
    const std::vector<double>& left = pair.left.values[index];
    const std::vector<double>& right = pair.right.values[index];
    if (query_.metrics[index] == kTimeMetric) return true;
    if (!request_.filter().metrics().empty()) return !left.empty() || !right.empty();
    return !left.empty() && !right.empty() && left != right &&
           SensitivityOf(query_.metrics[index], min_change_)
               .Counts(MedianOf(left), MedianOf(right));
  }

  void Draft(const RunPair& pair) {
    v1::RunComparison::Tally& tally = *comparison_.mutable_tally();
    if (pair.right.result_id == 0) return tally.set_only_left(tally.only_left() + 1);
    if (pair.left.result_id == 0) return tally.set_only_right(tally.only_right() + 1);
    for (size_t index = 0; index < query_.metrics.size(); ++index) {
      if (!GivesRow(pair, index)) continue;
      v1::RunDifference& row =
          rows_.emplace_back(DraftDifference(pair, query_.metrics[index], index));
      *row.mutable_case_() = cases_.at(pair.case_id);
      row.set_device_id(pair.device_id);
      row.set_device(devices_[pair.device_id]);
      bytes_ += row.ByteSizeLong();
      if (row.has_left() && row.has_right())
        baselines_.push_back({pair.left.result_id, row.metric(), 0, {}});
    }
  }

  void Keep(v1::RunDifference row) {
    v1::RunComparison::Tally& tally = *comparison_.mutable_tally();
    switch (row.verdict()) {
      case v1::RunDifference::same:
        tally.set_same(tally.same() + 1);
        if (request_.changed_only()) return;
        break;
      case v1::RunDifference::regression:
        tally.set_regressions(tally.regressions() + 1);
        break;
      case v1::RunDifference::improvement:
        tally.set_improvements(tally.improvements() + 1);
        break;
      case v1::RunDifference::changed:
        tally.set_changed(tally.changed() + 1);
        break;
      default:
        tally.set_unknown(tally.unknown() + 1);
    }
    *comparison_.add_differences() = std::move(row);
  }

  const v1::CompareRunsRequest& request_;
  const RunPairQuery query_;
  const uint32_t history_;
  const double min_change_;
  v1::RunComparison& comparison_;

  std::map<int64_t, v1::Case> cases_;
  std::map<int64_t, std::string> devices_;
  std::vector<v1::RunDifference> rows_;
  // One for each row that has both values.
  std::vector<Baseline> baselines_;
  size_t bytes_ = 0;
};

}  // namespace

absl::StatusOr<v1::RunComparison> CompareRuns(const Call& call,
                                              const v1::CompareRunsRequest& request) {
  if (request.history() > kMostHistory)
    return BadInput("a comparison takes at most ", kMostHistory, " runs of history");
  v1::RunComparison comparison;
  comparison.mutable_tally();
  RETURN_IF_ERROR(ChooseRuns(call.tx, request, comparison));
  ASSIGN_OR_RETURN(RunPairQuery query, PairQueryFor(call.tx, request, comparison));
  ASSIGN_OR_RETURN(const double min_change, MinChangeOf(call, comparison.right().bundle()));
  RETURN_IF_ERROR(RunComparer(request, std::move(query), min_change, comparison).Compare(call.tx));
  return comparison;
}

}  // namespace gpufarm
