#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "store/sql/database.h"

namespace gpufarm {

// For statements that each work on many rows, which costs little more than one row would.

// Rows on their way into one statement, as an array for each column: unnest($1::bigint[], ...).
class Columns {
 public:
  // Every row has as many values as the first.
  void Add(std::initializer_list<SqlValue> row);
  bool empty() const { return arrays_.empty(); }
  // The arrays, and after them `others`.
  std::vector<SqlValue> Values(std::initializer_list<SqlValue> others = {}) const;

 private:
  // Each lacks its closing brace.
  std::vector<std::string> arrays_;
};

// An unflushed commit does not wait for the disk.
enum class Commit { kAsConfigured, kUnflushed };

// Until the transaction ends, each statement is planned once and finds its rows by key. Otherwise
// one that takes arrays is planned again at every call, and a plan that was made for an empty table
// reads all of it when it has filled.
absl::Status PlanForKeys(Transaction& tx, Commit commit = Commit::kAsConfigured);

}  // namespace gpufarm
