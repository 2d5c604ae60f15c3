#include "cli/views/wrap.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/app/table.h"
#include "base/app/terminal.h"

namespace gpufarm {

std::string Wrap(absl::string_view lead, absl::string_view text) {
  constexpr size_t kMostColumns = 100;
  const size_t columns = std::min(TerminalWidth().value_or(kMostColumns), kMostColumns);
  std::string wrapped(lead);
  size_t column = lead.size();
  for (const absl::string_view word : absl::StrSplit(Printable(text), ' ', absl::SkipEmpty())) {
    if (column > lead.size() && column + 1 + TextWidth(word) > columns) {
      absl::StrAppend(&wrapped, "\n", std::string(lead.size(), ' '));
      column = lead.size();
    }
    const absl::string_view gap = column > lead.size() ? " " : "";
    absl::StrAppend(&wrapped, gap, word);
    column += gap.size() + TextWidth(word);
  }
  return wrapped + "\n";
}

}  // namespace gpufarm
