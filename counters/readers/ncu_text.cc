// Nsight Compute's text. Rows are read by their words, not their columns, as pasting loses those.
#include <re2/re2.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "counters/readers/formats.h"
#include "counters/readers/ncu_launch.h"

namespace gpufarm {
namespace {

bool IsLaunchHeading(const Line& line) {
  return (line.Has(", context ") && line.Has(", stream ")) || line.Has(", invocations ");
}

bool IsSectionHeading(const Line& line) {
  return absl::StartsWith(absl::StripLeadingAsciiWhitespace(line.text), "Section: ");
}

bool IsColumnHeading(const Line& line) {
  return line.Has("metric unit") && line.Has("metric name") && !line.Has("kernel name");
}

bool StartsNcuText(const Line& line) {
  return IsLaunchHeading(line) || IsColumnHeading(line) ||
         (IsSectionHeading(line) && (line.Has("speed of light") || line.Has("profiler metrics")));
}

bool StartsAdvice(absl::string_view word) {
  return word == "OPT" || word == "INF" || word == "WRN" || word == "ERR" || word == "Warning:" ||
         word == "NVTX";
}

// Labels are in title case, so a word in lower case that ends one is its unit.
bool IsUnitWord(absl::string_view word, absl::string_view before) {
  if (word == "SM") return before == "SMs" || absl::StrContains(before, "__");
  return absl::ascii_islower(word[0]) || word == "%" || UnitScale(word).value_or(1) != 1;
}

std::string Capture(absl::string_view text, const RE2& pattern) {
  std::string captured;
  RE2::PartialMatch({text.data(), text.size()}, pattern, &captured);
  return captured;
}

class NcuTextReader : public LineReader {
 public:
  explicit NcuTextReader(Reading& reading) : launch_(reading) {}

  bool Read(const Line& line) override {
    if (absl::StartsWith(line.text, "==")) return false;
    if (IsLaunchHeading(line)) {
      StartLaunch(absl::StripAsciiWhitespace(line.text));
      OpenTable();
    } else if (IsSectionHeading(line)) {
      section_ = std::string(absl::StripAsciiWhitespace(line.text.substr(line.text.find(':') + 1)));
      OpenTable();
    } else if (IsColumnHeading(line)) {
      values_ = line.Has("average") ? 3 : 1;
      OpenTable();
    } else if (line.text.find_first_not_of("- \t") == absl::string_view::npos) {
      in_table_ = rows_ == 0 && (in_table_ || section_.empty());
    } else {
      return ReadRow(SplitWords(line.text));
    }
    return true;
  }

  void Finish() override { launch_.Finish(); }

 private:
  void OpenTable() {
    if (!launch_.open()) launch_.Start("");
    in_table_ = true;
    rows_ = 0;
  }

  void StartLaunch(absl::string_view heading) {
    static const RE2 name(
        R"(^(.*?)(?:,? +\([\d, ]+\)x\(|, +\d{4}-\w{3}-\d\d |, +(?:Context|Device|Block Size|Invocations) ))");
    static const RE2 grid(R"((\([\d, ]+\))x\()");
    static const RE2 block(R"(\)x(\([\d, ]+\)))");
    static const RE2 device(R"(, +Device (\d+))");
    static const RE2 capability(R"(, +CC (\d+[.,]\d))");
    static const RE2 invocations(R"(, +Invocations (\d[\d,]*))");
    v1::Measurement& measurement = launch_.Start(Capture(heading, name));
    DescribeNcuLaunch(Capture(heading, grid), Capture(heading, block), Capture(heading, device),
                      Capture(heading, capability), Capture(heading, invocations), measurement);
    values_ = measurement.has_launches() ? 3 : 1;
    section_.clear();
  }

  bool ReadRow(std::vector<absl::string_view> words) {
    if (StartsAdvice(words[0])) in_table_ = false;
    if (!in_table_) return false;
    if (words.size() > 1 && words[0] == "device__attribute_display_name") {
      launch_.Add("", words[0], "", SpanOf(words[1], words.back()));
      return true;
    }
    words.erase(std::remove(words.begin(), words.end(), "(!)"), words.end());
    DropInstances(words);
    if (words.size() <= values_) return false;
    ++rows_;

    // Of a summary's minimum, maximum and average, the last is wanted.
    const absl::string_view value = words.back();
    const size_t values = LooksLikeValue(value) ? values_ : 1;
    words.resize(words.size() - values);
    if (absl::EndsWith(words.back(), ";")) return true;
    absl::string_view unit;
    if (words.size() > 1 && IsUnitWord(words.back(), words[words.size() - 2])) {
      unit = words.back();
      words.pop_back();
    }
    launch_.Add(section_, SpanOf(words[0], words.back()), unit, value);
    return true;
  }

  // From "344 (32; 32; 280)", keeps the total.
  static void DropInstances(std::vector<absl::string_view>& words) {
    if (words.empty() || !absl::EndsWith(words.back(), ")")) return;
    while (words.size() > 1 && !absl::StartsWith(words.back(), "(")) words.pop_back();
    words.pop_back();
  }

  NcuLaunch launch_;
  std::string section_;
  bool in_table_ = false;
  size_t rows_ = 0;
  size_t values_ = 1;
};

}  // namespace

TextFormat NcuTextFormat() { return {StartsNcuText, MakeReader<NcuTextReader>}; }

}  // namespace gpufarm
