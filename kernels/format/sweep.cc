#include "kernels/format/sweep.h"

#include <re2/re2.h>

#include <algorithm>

#include "kernels/suite_limits.h"

namespace gpufarm {
namespace {

struct SweepAxis {
  toml::source_position position;
  std::string name;
  std::vector<int64_t> values;
};

absl::StatusOr<SweepAxis> ReadAxis(const toml::key& key, const toml::node& node) {
  SweepAxis axis{key.source().begin, std::string(key.str()), {}};
  static const RE2 kName(R"([A-Za-z_]\w*)");
  if (!RE2::FullMatch(axis.name, kName)) {
    return BadNode(node, "the param '", axis.name, "' needs a name of letters, digits and '_'");
  }
  for (const toml::node* item : ItemsOf(node)) {
    ASSIGN_OR_RETURN(const int64_t value, IntegerOf(*item, axis.name, {}));
    if (value > kMaxParam || value < -kMaxParam)
      return BadNode(*item, axis.name, " must lie within 2^53 of 0");
    axis.values.push_back(value);
  }
  if (axis.values.empty())
    return BadNode(node, axis.name, " is an empty list, which gives no case");
  return axis;
}

}  // namespace

void SweepPoint::Name(v1::Case& id) const {
  id.set_label(label);
  for (const auto& [name, value] : params)
    (*id.mutable_params())[name] = static_cast<double>(value);
}

absl::StatusOr<std::vector<SweepPoint>> ExpandSweep(const toml::node* params, size_t most) {
  constexpr size_t kMaxParams = 64;
  std::vector<SweepPoint> points(1);
  if (params == nullptr) return points;
  if (!params->is_table() || params->as_table()->size() > kMaxParams) {
    return BadNode(*params, "params must be a table of at most ", kMaxParams,
                   " keys, such as { n = 1024, stride = [1, 2] }");
  }
  std::vector<SweepAxis> axes;
  size_t count = 1;
  for (const auto& [key, node] : *params->as_table()) {
    ASSIGN_OR_RETURN(SweepAxis axis, ReadAxis(key, node));
    count *= axis.values.size();
    if (count > most)
      return BadNode(*params, "this sweep passes the limit of ", kMaxCases, " cases in a suite");
    axes.push_back(std::move(axis));
  }
  std::sort(axes.begin(), axes.end(),
            [](const SweepAxis& a, const SweepAxis& b) { return a.position < b.position; });

  points.resize(count);
  size_t period = count;
  for (const SweepAxis& axis : axes) {
    period /= axis.values.size();
    for (size_t i = 0; i < count; ++i) {
      const int64_t value = axis.values[i / period % axis.values.size()];
      points[i].params[axis.name] = value;
      absl::StrAppend(&points[i].label, points[i].label.empty() ? "" : " ", axis.name, "=", value);
    }
  }
  return points;
}

}  // namespace gpufarm
