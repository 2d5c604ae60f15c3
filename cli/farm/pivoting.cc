#include "cli/farm/pivoting.h"

#include <algorithm>
#include <iostream>
#include <set>

#include "base/status.h"
#include "cli/command.h"
#include "cli/farm/fetching.h"
#include "cli/views/side_by_side_view.h"
#include "kernels/bundle.h"

namespace gpufarm {

absl::Status PivotPrinter::Add(v1::ResultList& page) {
  constexpr size_t kResultsInOneTable = 1000;
  for (v1::Result& result : *page.mutable_results()) {
    if (held_.size() >= kResultsInOneTable &&
        CaseTitle(result.measurement().case_()) != CaseTitle(held_.back().measurement().case_())) {
      RETURN_IF_ERROR(PrintHeld(/*last=*/false));
    }
    held_.push_back(std::move(result));
  }
  return absl::OkStatus();
}

absl::Status PivotPrinter::ChooseCsvColumns(bool last) {
  std::set<int64_t> possible;
  if (last) {
    for (const v1::Result& result : held_) possible.insert(result.device().id());
  } else if (filter_.run_id() != 0) {
    ASSIGN_OR_RETURN(const v1::Run run, client_.Call(kGetRun, RunNumber(filter_.run_id())));
    for (const v1::Job& job : run.jobs()) possible.insert(job.device_id());
  }
  ASSIGN_OR_RETURN(const std::vector<v1::Device> devices,
                   FetchDevices(client_, {filter_.selectors().begin(), filter_.selectors().end()}));
  for (const v1::Device& device : devices) {
    if (possible.empty() || possible.count(device.id()) != 0) csv_columns_.push_back(device);
  }
  return absl::OkStatus();
}

absl::Status PivotPrinter::PrintHeld(bool last) {
  const std::vector<std::string> metrics(filter_.metrics().begin(), filter_.metrics().end());
  const bool first = !std::exchange(started_, true);
  if (printer_.format() == Format::kCsv) {
    if (first) RETURN_IF_ERROR(ChooseCsvColumns(last));
    RETURN_IF_ERROR(printer_.Add(v1::Empty(), SideBySideCsvRows(held_, metrics, csv_columns_)));
  } else {
    // Columns and rows appear in the order in which they are first met.
    std::stable_sort(held_.begin(), held_.end(), [&](const v1::Result& a, const v1::Result& b) {
      return filter_.run_id() != 0 ? ComesFirstInRun(a, b) : a.device().id() < b.device().id();
    });
    std::cout << (first ? "" : "\n")
              << (printer_.format() == Format::kMarkdown ? SideBySideMarkdown(held_, metrics)
                                                         : SideBySideText(held_, metrics));
  }
  held_.clear();
  return FlushOutput();
}

}  // namespace gpufarm
