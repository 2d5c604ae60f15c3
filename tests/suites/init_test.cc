// `gpufarm init`, as a user runs it. What it drafts must run unedited.
#include "base/subprocess.h"
#include "kernels/built/nvcc.h"
#include "tests/suites/packing.h"

namespace gpufarm {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

class Init : public testing::Test {
 protected:
  Completed Run(std::vector<std::string> words) const {
    words.insert(words.begin(), {ProgramPath("gpufarm"), "init"});
    return RunProgram({words, {{"GPUFARM_CUDA_COMPILER", compiler_}}, scratch_.path()},
                      absl::Minutes(8))
        .value();
  }

  // Fails the test unless the model runs every kernel.
  v1::Bundle Draft(std::vector<std::string> words) {
    words.insert(words.end(), {"-o", "perf/suite.toml"});
    const Completed done = Run(words);
    EXPECT_EQ(done.errors, "");
    text_ = ReadFile(scratch_.path() / "perf/suite.toml").value();
    return PackSuite(scratch_.path() / "perf/suite.toml").value();
  }

  static std::vector<std::string> EntriesOf(const v1::Bundle& bundle) {
    std::vector<std::string> entries;
    for (const v1::CaseSpec& spec : bundle.cases()) entries.push_back(spec.launch().entry());
    return entries;
  }

  Scratch scratch_;
  std::string compiler_;
  std::string text_;
};

TEST_F(Init, DraftsOpenClThatADeviceRunsAsTheModelDoes) {
  scratch_.Write("my \"k\".cl", R"(// kernel void commented(int a) {}
      typedef float real;
      typedef struct { char tag; float gain; } Options;
      kernel void saxpy(const real a, global const real* restrict x, global float4* y, uint n) {
        const size_t i = get_global_id(0);
        if (i < n) y[i] += a * x[i];
      }
      __kernel __attribute__((reqd_work_group_size(8, 4, 1)))
      void tile(__read_only image2d_t in, sampler_t how, __local float* row, __global uchar* out, Options options, int width) {
        const int2 at = (int2)(get_global_id(0), get_global_id(1));
        row[get_local_id(1) * 8 + get_local_id(0)] = read_imagef(in, how, at).x * options.gain;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[at.y * width + at.x] = row[0] > 0.25f;
      }
      kernel void back(global const int* in, global int* out) { out[get_global_id(0)] = in[(int)get_global_id(0) - STEP]; })");
  const v1::Bundle bundle = Draft({"my \"k\".cl", "-D", "STEP=2"});
  EXPECT_THAT(text_, AllOf(HasSubstr("block = [8, 4, 1]"), HasSubstr("# global float4* y")));
  const std::map<std::string, v1::Result> results = MeasureAndJudge(bundle);
  EXPECT_THAT(results, ElementsAre(Key("back"), Key("saxpy"), Key("tile")));
  for (const auto& [name, result] : results) {
    EXPECT_EQ(result.output().verdict(), v1::OutputCheck::match)
        << result.measurement().error() << text_;
  }
}

TEST_F(Init, DraftsCudaTemplatesStructsAndSharedTiles) {
  scratch_.Write("k.cu", R"(struct Span { int count; double* values; };
      namespace lab { template <typename T, int kStep = 2>
      __global__ void __launch_bounds__(128) fill(T* out, T value) { out[kStep * threadIdx.x] = value; } }
      extern "C" __global__ void grow(Span span) { if (threadIdx.x < span.count) span.values[threadIdx.x] += 1; }
      __global__ void flip(const short* in, short* out, size_t n) {
        __shared__ short tile[64];
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        tile[threadIdx.x] = in[i];
        __syncthreads();
        if (i < n) out[i] = tile[63 - threadIdx.x];
      })");
  // By NVRTC where there is one, and by clang.
  for (const char* compiler : {"", "clang"}) {
    compiler_ = compiler;
    fs::remove(scratch_.path() / "perf/suite.toml");
    const v1::Bundle bundle = Draft({"k.cu"});
    ASSERT_THAT(EntriesOf(bundle), ElementsAre("lab::fill<float>", "grow", "flip"));
    EXPECT_EQ(bundle.cases(0).launch().block().x(), 128);
    ASSERT_EQ(bundle.cases(1).buffers_size(), 1) << text_;
    EXPECT_EQ(bundle.cases(1).buffers(0).type(), v1::Element::f64);
    EXPECT_EQ(bundle.cases(2).launch().block().x(), 64);
  }
}

TEST_F(Init, TakesTemplateInstancesFromHostCode) {
  if (!FindNvcc().ok()) GTEST_SKIP() << "this machine has no nvcc";
  const fs::path project = SourcePath("tests/suites/fixtures/cuda");
  EXPECT_THAT(
      EntriesOf(Draft({project / "src/filters.cu", "--compile-commands", project / "made"})),
      ElementsAre("filters::blur<float, 1>", "scale", "pick", "paint", "sample"));
  EXPECT_THAT(text_, HasSubstr("variables.\"filters::taps\""));
}

TEST_F(Init, ReadsBlockLimitsOfAnyNumberOfSides) {
  scratch_.Write("k.ptx", R"(.version 7.0
      .target sm_70
      .address_size 64
      .visible .entry exact(.param .u32 n) .reqntid 96 { ret; }
      .visible .entry most(.param .u32 n) .maxntid 8, 8, 1 { ret; })");
  const v1::Bundle bundle = Draft({"k.ptx"});
  EXPECT_EQ(bundle.cases(0).launch().block().x(), 96);
  EXPECT_EQ(bundle.cases(1).launch().block().x(), 64);
}

TEST_F(Init, TellsPointersFromNumbersInPtxAndNeverOverwrites) {
  scratch_.Write("k.ptx", R"(.version 7.0
      .target sm_70
      .address_size 64
      .visible .entry store(.param .u64 at, .param .u64 out, .param .f32 value) {
        .reg .b64 %at, %out;
        .reg .f32 %value;
        ld.param.u64 %at, [at];
        ld.param.u64 %out, [out];
        ld.param.f32 %value, [value];
        mad.lo.u64 %out, %at, 4, %out;
        st.global.f32 [%out], %value;
        ret;
      })");
  const v1::Launch launch = Draft({"k.ptx"}).cases(0).launch();
  EXPECT_TRUE(launch.args(0).has_value());
  EXPECT_TRUE(launch.args(1).buffer().output());

  const fs::path mine = scratch_.Write("suite.toml", "mine");
  const Completed refused = Run({"k.ptx"});
  EXPECT_EQ(refused.exit.code, 2);
  EXPECT_THAT(refused.errors, HasSubstr("suite.toml is there already"));
  EXPECT_EQ(ReadFile(mine).value(), "mine");
  scratch_.Write("none.cl", "int helper(int x) { return x; }");
  EXPECT_THAT(Run({"none.cl", "-o", "-"}).errors, HasSubstr("none.cl: it defines no kernel"));
}

}  // namespace
}  // namespace gpufarm
