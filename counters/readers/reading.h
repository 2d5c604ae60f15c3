#pragma once

#include <map>
#include <string>
#include <vector>

#include "counters/catalogue/chip.h"
#include "counters/read_profile.h"
#include "counters/readers/cells.h"
#include "counters/readers/rows.h"

namespace gpufarm {

// What the readers of one file share: its way with numbers, where measurements go, and the
// account of what was left out.
class Reading {
 public:
  Reading(ReadOptions options, MeasurementSink sink, CellReader cells = {})
      : options_(std::move(options)), sink_(std::move(sink)), cells_(cells) {}

  const ReadOptions& options() const { return options_; }
  CellReader& cells() { return cells_; }
  void set_line(size_t line) { line_ = line; }

  // Keeps a cell as a native value, or as unusable. False, with nothing kept, if it is text.
  bool Store(v1::Measurement& measurement, absl::string_view name, absl::string_view cell,
             absl::string_view unit = "", BytePrefix prefix = BytePrefix::kBinary);
  // The same where text is a fault, which is counted.
  void StoreNumber(v1::Measurement& measurement, absl::string_view name, absl::string_view cell,
                   absl::string_view unit = "", BytePrefix prefix = BytePrefix::kBinary);

  // The size in three columns, such as "Grid X" to "Grid Z", where a row has them.
  std::optional<v1::Dim3> SizeIn(const Header& header, const Row& row, absl::string_view stem);

  // Completes a measurement (device, origin, any metrics that it lacks) and passes it on.
  void Emit(v1::Measurement measurement, absl::string_view format);

  void Skip(absl::string_view reason);
  void SkipMisshapen(const Header& header, const Row& row);
  void Warn(absl::string_view warning);

  // Remembers a line if it is a complaint, to quote should the file hold nothing else.
  void Overhear(absl::string_view line, absl::string_view lower);
  bool Overheard(absl::string_view words) const;

  // The profile without its measurements, or why the file held none.
  absl::StatusOr<v1::Profile> Finish();

 private:
  const Chip& ChipOf(const v1::Measurement& measurement);
  absl::Status ExplainFailure() const;

  ReadOptions options_;
  MeasurementSink sink_;
  CellReader cells_;
  size_t line_ = 0;
  v1::Profile profile_;
  std::vector<std::string> formats_;
  std::map<std::pair<std::string, std::string>, Chip> chips_;
  bool warned_of_guess_ = false;
  // Launches with no value wait here until one with a value shows that the file is no failure.
  std::vector<v1::Measurement> held_;
  bool found_value_ = false;
  std::vector<std::string> errors_;
  std::vector<std::string> other_complaints_;
};

}  // namespace gpufarm
