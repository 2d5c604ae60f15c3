#include "store/sql/batches.h"

namespace gpufarm {

void Columns::Add(std::initializer_list<SqlValue> row) {
  arrays_.resize(row.size());
  auto column = arrays_.begin();
  for (const SqlValue& value : row) {
    std::string& array = *column++;
    array += array.empty() ? '{' : ',';
    if (!value.text()) {
      array += "NULL";
      continue;
    }
    array += '"';
    for (const char letter : *value.text()) {
      if (letter == '"' || letter == '\\') array += '\\';
      array += letter;
    }
    array += '"';
  }
}

std::vector<SqlValue> Columns::Values(std::initializer_list<SqlValue> others) const {
  std::vector<SqlValue> values;
  values.reserve(arrays_.size() + others.size());
  for (const std::string& array : arrays_) values.emplace_back(absl::StrCat(array, "}"));
  values.insert(values.end(), others);
  return values;
}

absl::Status PlanForKeys(Transaction& tx, Commit commit) {
  return tx.Execute(R"sql(
      SELECT set_config('plan_cache_mode', 'force_generic_plan', true),
             set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
             set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
             CASE WHEN $1 THEN set_config('synchronous_commit', 'off', true) END)sql",
                    {commit == Commit::kUnflushed});
}

}  // namespace gpufarm
