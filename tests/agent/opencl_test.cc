#include "base/quantile.h"
#include "tests/agent/lab.h"
#include "tests/support/matchers.h"

namespace gpufarm {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::Gt;
using testing::HasSubstr;
using testing::Pointwise;

// These run real kernels on PoCL.
using OpenCl = Lab;

TEST_F(OpenCl, DescribesTheCpuAndWhyItHasNoCounters) {
  const std::vector<v1::Device> devices = Devices();
  ASSERT_EQ(devices.size(), 1);
  EXPECT_EQ(devices[0].slot(), "opencl0");
  EXPECT_EQ(devices[0].architecture(), "cpu");
  EXPECT_EQ(devices[0].uuid(), "");
  EXPECT_GT(devices[0].units(), 0);
  EXPECT_THAT(devices[0].no_counters_reason(), HasSubstr("CPU"));
}

TEST_F(OpenCl, OutputIsOfOneLaunchAndDurationIsTheMedianOfMany) {
  v1::Measurement result = Measure(BatchOf("portable", {"add_one"}, "opencl0"))["add_one"];
  ASSERT_EQ(result.outcome(), v1::Measurement::ok) << result.error();
  EXPECT_EQ(result.origin(), v1::Origin::measured);
  EXPECT_EQ(OutputOf<uint32_t>(result).at(0), 1);
  EXPECT_EQ(OutputOf<uint32_t>(result).at(127), 1271);
  ASSERT_GE(result.timing().samples_ns_size(), 3);
  EXPECT_THAT(result.timing().samples_ns(), Each(Gt(0)));
  EXPECT_EQ(result.metrics().at("duration_ns"), MedianOf(result.timing().samples_ns()));
  EXPECT_THAT(result.notes(), ElementsAre("no counters: a CPU has no GPU counters"));
}

TEST_F(OpenCl, RestoresBuffersThatAreNotOutputsBetweenLaunches) {
  EXPECT_EQ(Measure(BatchOf("portable", {"only_once"}, "opencl0"))["only_once"].error(), "");
}

TEST_F(OpenCl, PassesEveryKindOfArgument) {
  ResultsByTitle results = Measure(BatchOf(
      "portable", {"reverse_in_group", "by_value", "sample_between", "mirror_image"}, "opencl0"));
  EXPECT_THAT(OutputOf<uint32_t>(results["reverse_in_group"]),
              ElementsAre(1003, 1002, 1001, 1000, 1007, 1006, 1005, 1004));
  EXPECT_THAT(OutputOf<int32_t>(results["by_value"]), ElementsAre(-3, 70000, 6, 7));
  EXPECT_THAT(OutputOf<float>(results["sample_between"]), Pointwise(FloatNear(0.01), {1, 3, 5, 3}));
  EXPECT_THAT(OutputOf<uint8_t>(results["mirror_image"]),
              ElementsAre(4, 5, 6, 7, 0, 1, 2, 3, 12, 13, 14, 15, 8, 9, 10, 11));
}

TEST_F(OpenCl, EachFailingCaseFailsAloneWithItsLog) {
  ResultsByTitle results =
      Measure(BatchOf("portable", {"talks", "broken", "crash", "hang", "after_faults"}, "opencl0"));
  EXPECT_EQ(LogOf(results["talks"]), "hello from a kernel\n");
  EXPECT_EQ(results["broken"].outcome(), v1::Measurement::compile_error);
  EXPECT_THAT(results["broken"].error(), HasSubstr("undeclared_name"));
  EXPECT_THAT(LogOf(results["broken"]), HasSubstr("broken.cl:1:"));
  EXPECT_EQ(results["crash"].outcome(), v1::Measurement::crashed);
  EXPECT_THAT(LogOf(results["crash"]), HasSubstr("signal 11"));
  EXPECT_EQ(results["hang"].outcome(), v1::Measurement::timed_out);
  EXPECT_THAT(results["hang"].error(), HasSubstr("0.2 s"));
  EXPECT_THAT(OutputOf<uint32_t>(results["after_faults"]),
              testing::AllOf(testing::SizeIs(128), Each(1)));
}

TEST_F(OpenCl, CudaIsUnsupported) {
  EXPECT_EQ(Measure(BatchOf("native", {"crash"}, "opencl0"))["crash"].outcome(),
            v1::Measurement::unsupported);
}

TEST_F(OpenCl, StoppingEndsTheBatchInTheMiddle) {
  StopFlag stop;
  int delivered = 0;
  const absl::Status status = board_->Measure(BatchOf("portable", {"add_one", "hang"}, "opencl0"),
                                              stop, [&](uint32_t, const v1::Measurement&) {
                                                ++delivered;
                                                stop.Stop();
                                                return absl::OkStatus();
                                              });
  EXPECT_TRUE(absl::IsCancelled(status)) << status;
  EXPECT_EQ(delivered, 1);
}

TEST_F(OpenCl, TheSinksErrorEndsTheBatch) {
  EXPECT_THAT(board_->Measure(BatchOf("portable", {"add_one", "hang"}, "opencl0"), StopFlag(),
                              [](auto, auto) { return absl::ResourceExhaustedError("spool"); }),
              FailsWith(absl::StatusCode::kResourceExhausted, "spool"));
}

TEST_F(OpenCl, RefusesCasesThatTheBundleLacks) {
  Batch batch = BatchOf("portable", {}, "opencl0");
  batch.cases = {99};
  EXPECT_THAT(board_->Measure(batch, StopFlag(), nullptr), IsBadInput("case 99"));
}

}  // namespace
}  // namespace gpufarm
