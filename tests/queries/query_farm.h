#pragma once

#include <string>
#include <vector>

#include "base/subprocess.h"
#include "rpc/query_service.h"
#include "store/results/runs.h"
#include "tests/support/farm/test_farm.h"

namespace gpufarm {

// A farm whose history is written straight into the store. Its boards are lab/cuda0, an H100, and
// lab/cuda1, a Xavier.
class QueryFarm : public FarmTest {
 protected:
  static constexpr int64_t kH100 = 1;
  static constexpr int64_t kXavier = 2;

  QueryFarm();

  struct Entry {
    int64_t device;
    v1::Measurement measurement;
  };
  // Of the suite "nightly". `more` is a Measurement in text format.
  static Entry Timed(int64_t device, const std::string& kernel, int n, double nanoseconds,
                     const std::string& more = "");
  // The nth run is measured at noon UTC on the nth day of 2030. `provenance` is in text format.
  int64_t AddRun(const std::vector<Entry>& entries, const std::string& provenance = "",
                 bool in_series = true);

  // The environment in which `gpufarm` reaches this farm with a token that may read.
  Invocation Reaching(std::vector<std::string> words);
  Completed Cli(std::vector<std::string> words);

 private:
  int days_ = 0;
  const v1::Endpoint reader_ = EndpointFor(v1::Access::read);
};

}  // namespace gpufarm
