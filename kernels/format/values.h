#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/format/toml_fields.h"
#include "proto/suite.pb.h"

namespace gpufarm {

// Something passed by value, laid out as the kernel's compiler does.
struct PackedValue {
  // Adds a struct's member, after any padding.
  void Append(const PackedValue& member);
  // Pads a struct's end.
  void Close();

  std::string bytes;
  size_t alignment = 1;
  std::vector<v1::Pointer> pointers = {};
};

// A number that only a float type can take, with or without quotes.
std::optional<double> FloatLiteral(const toml::node& node, v1::Element::Type type);

// A value, or a list of them, as elements of `type`.
absl::StatusOr<std::string> PackList(const toml::node& node, v1::Element::Type type,
                                     const Params& params);

// A table whose key `kind`, "scalar" or "array", gives the type of its `value`.
absl::StatusOr<PackedValue> PackElements(const toml::node& node, const std::string& kind,
                                         const Params& params, v1::Program::Language language);

// The text of `bytes`: pairs of hexadecimal digits, with any spaces between.
absl::StatusOr<std::string> ReadHexBytes(const Fields& fields);

}  // namespace gpufarm
