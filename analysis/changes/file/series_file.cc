#include "analysis/changes/file/series_file.h"

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/quantile.h"
#include "base/status.h"
#include "base/text.h"
#include "counters/readers/cells.h"
#include "counters/readers/rows.h"

namespace gpufarm {
namespace {

using Points = std::vector<std::pair<double, double>>;

// Calls `take(header, row)` for each row under the header, and adds the line to its error.
template <typename Take>
absl::Status ForEachSeriesRow(absl::string_view text, Take take) {
  absl::ConsumePrefix(&text, "\uFEFF");
  std::optional<Header> header;
  size_t number = 0;
  for (absl::string_view line : absl::StrSplit(text, absl::StrContains(text, '\n') ? '\n' : '\r')) {
    ++number;
    absl::ConsumeSuffix(&line, "\r");
    if (!header) {
      if (Header names = Header::OfCsv(line); names.Has("value")) header = std::move(names);
      continue;
    }
    const Row row = header->Split(line);
    const bool blank = std::all_of(row.begin(), row.end(), [](auto& cell) { return cell.empty(); });
    const bool comment = row.size() == 1 && absl::StartsWith(row[0], "#");
    if (blank || comment || absl::EqualsIgnoreCase(header->Get(row, "value"), "value")) continue;
    const absl::Status status =
        row.size() > header->size()
            ? BadInput("more cells than the header; quote any with a separator")
            : take(*header, row);
    if (!status.ok()) return At(absl::StrCat("line ", number), status);
  }
  if (header) return absl::OkStatus();
  return BadInput("no header line with the columns series, index and value");
}

// Spreadsheets group digits with unbreakable spaces, and write errors as "#DIV/0!".
Cell ReadSeriesValue(CellReader& reader, absl::string_view cell) {
  if (absl::StartsWith(cell, "#")) return {Cell::Kind::kUnusable};
  return reader.Read(absl::StrReplaceAll(cell, {{"\u00A0", " "}, {"\u202F", " "}}));
}

absl::Status NotANumber(absl::string_view column, absl::string_view cell) {
  return BadInput("the ", column, " \"", ValidUtf8(cell.substr(0, 40)), "\" is not a number");
}

FileSeries InOrder(const std::string& name, Points& points) {
  std::sort(points.begin(), points.end());
  FileSeries series{name, {}, {}};
  std::vector<double> repeats;
  for (size_t i = 0; i < points.size(); ++i) {
    repeats.push_back(points[i].second);
    if (i + 1 < points.size() && points[i + 1].first == points[i].first) continue;
    series.indices.push_back(points[i].first);
    series.values.push_back(MedianOf(repeats));
    repeats.clear();
  }
  return series;
}

}  // namespace

absl::StatusOr<SeriesFile> ParseSeriesFile(absl::string_view text) {
  // The first pass learns the decimal mark, which any row may be the first to show.
  CellReader values;
  RETURN_IF_ERROR(ForEachSeriesRow(text, [&](const Header& header, const Row& row) {
    ReadSeriesValue(values, header.Get(row, "value"));
    if (header.size() == 1 || header.Has("series") || header.Has("index")) return absl::OkStatus();
    return BadInput("the header has neither a series nor an index column");
  }));

  SeriesFile file;
  std::map<std::string, Points> points;
  std::map<std::string, size_t> rows_seen;
  RETURN_IF_ERROR(ForEachSeriesRow(text, [&](const Header& header, const Row& row) {
    const std::string name = ValidUtf8(header.Get(row, "series"));
    const Cell index = header.Has("index")
                           ? CellReader().Read(header.Get(row, "index"))
                           : Cell{Cell::Kind::kNumber, static_cast<double>(rows_seen[name]++)};
    if (index.kind != Cell::Kind::kNumber) return NotANumber("index", header.Get(row, "index"));
    const absl::string_view cell = header.Get(row, "value");
    const Cell value = ReadSeriesValue(values, cell);
    if (value.kind == Cell::Kind::kText) return NotANumber("value", cell);
    if (value.guessed) {
      return BadInput("the comma of \"", ValidUtf8(cell),
                      "\" may mark decimals or thousands; write 1234.5");
    }
    if (value.kind == Cell::Kind::kNumber) {
      points[name].emplace_back(index.value, value.value);
    } else {
      ++file.missing_values;
    }
    return absl::OkStatus();
  }));
  if (points.empty()) return BadInput("no row has a value");
  for (auto& [name, own] : points) {
    file.series.push_back(InOrder(name, own));
    if (name.empty() && file.series.back().values.size() < own.size()) {
      return BadInput(
          "rows with no series name repeat an index; name them in a column called series");
    }
  }
  return file;
}

}  // namespace gpufarm
