#pragma once

#include "kernels/format/toml_fields.h"
#include "kernels/pack/suite_files.h"
#include "proto/suite.pb.h"

namespace gpufarm {

// The values that a case's expressions may use.
struct CaseValues {
  // Its params, and the shapes of named files.
  Params all;
  // Those shapes alone. A bundle does not keep them.
  Params shapes;
};

// Whether a table describes a buffer or an image.
bool DescribesBuffer(const toml::node& node);

// Reads such a table, but for its `pointers`. `seed` is the default for random content. An input
// image whose table says nothing of sampling is left with no `sampler`.
absl::StatusOr<v1::Buffer> ReadBuffer(const toml::node& node, const CaseValues& values, int seed,
                                      SuiteFiles& files);

// The shape of its .npy or PNG file, by "count", "width", "height" and "channels"; empty with none.
absl::StatusOr<Params> ReadBufferShape(const toml::node& node, const Params& params,
                                       SuiteFiles& files);

// Returns the key in Bundle.files of the `file` or `golden` that `fields` names for `buffer`.
absl::StatusOr<std::string> AddBufferFile(const Fields& fields, const std::string& key,
                                          const Params& params, const v1::Buffer& buffer,
                                          SuiteFiles& files);

absl::StatusOr<v1::Sampler> ReadSampler(const Fields& fields, const std::string& filter_key);
bool DescribesSampling(const Fields& fields);

// `node` is the value of a key `tolerance`.
absl::StatusOr<v1::Tolerance> ReadTolerance(const toml::node& node);

}  // namespace gpufarm
