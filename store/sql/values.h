#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "google/protobuf/message.h"

namespace gpufarm {

// A value for a statement's $1, $2, ..., in PostgreSQL's text form.
class SqlValue {
 public:
  // NOLINTBEGIN(google-explicit-constructor): callers list values of mixed types in braces.
  SqlValue(std::nullopt_t /*null*/) {}
  SqlValue(std::string text) : text_(std::move(text)) {}
  SqlValue(const char* text) : text_(text) {}
  template <typename Number, typename = std::enable_if_t<std::is_integral_v<Number>>>
  SqlValue(Number number) : text_(absl::StrCat(number)) {}
  SqlValue(absl::Duration interval);
  SqlValue(absl::Time time);
  // As bytea.
  SqlValue(const google::protobuf::Message& message);
  SqlValue(const std::vector<std::string>& array);
  SqlValue(const std::vector<int64_t>& array);
  SqlValue(const std::vector<double>& array);
  template <typename T>
  SqlValue(const std::optional<T>& value) : text_(value ? SqlValue(*value).text_ : std::nullopt) {}
  // NOLINTEND(google-explicit-constructor)

  static SqlValue Bytes(absl::string_view bytes);
  // As jsonb, which cannot hold a NUL: that becomes U+FFFD.
  static SqlValue Json(const google::protobuf::Message& message);

  const std::optional<std::string>& text() const { return text_; }

 private:
  std::optional<std::string> text_;
};

// One row of a reply. A null reads as zero or empty.
class Row {
 public:
  explicit Row(std::vector<std::optional<std::string>> fields) : fields_(std::move(fields)) {}

  bool IsNull(size_t column) const { return !fields_.at(column); }
  std::string Text(size_t column) const { return fields_.at(column).value_or(""); }
  int64_t Integer(size_t column) const;
  double Real(size_t column) const;
  // An array of numbers, in which a null reads as NaN.
  std::vector<double> Reals(size_t column) const;
  bool Boolean(size_t column) const { return Text(column) == "t"; }
  absl::Time Time(size_t column) const;
  std::string Bytes(size_t column) const;

  // A bytea that holds this message.
  template <typename Message>
  Message Parsed(size_t column) const {
    Message message;
    message.ParseFromString(Bytes(column));
    return message;
  }

 private:
  std::vector<std::optional<std::string>> fields_;
};

using Rows = std::vector<Row>;

std::vector<int64_t> IntegersOf(const Rows& rows, size_t column = 0);

}  // namespace gpufarm
