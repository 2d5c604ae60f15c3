#include <random>

#include "base/app/digest.h"
#include "proto/protocol.h"
#include "store/results/blobs.h"
#include "tests/store/store_fixture.h"

namespace gpufarm {
namespace {

class Results : public StoreTest {
 protected:
  // A run of its own with this one result.
  void Measure(const std::string& measurement, const NewRun& run = {}) {
    const int64_t agent = Join("lab", "devices { slot: 'cuda0' model: 'X' }");
    Submit(1, 0, run);
    const v1::Lease lease = Lease(agent).at(0);
    ASSERT_OK(Store(lease, 0, measurement));
    ASSERT_OK(Store(lease, 0, "error: 'a second result, which is ignored'"));
    ASSERT_OK(End(lease, "", RetryPolicy{1, absl::ZeroDuration(), 1000}));
  }

  std::vector<int64_t> IdsOf(const std::string& filter) {
    ResultQuery query;
    query.filter = FromText<v1::ResultFilter>(filter);
    const std::vector<v1::Result> results = Do(LoadResults, query).value();
    std::vector<int64_t> ids;
    ids.reserve(results.size());
    for (const v1::Result& result : results) ids.push_back(result.run_id());
    return ids;
  }
};

TEST_F(Results, ComeBackAsTheyWereStored) {
  const std::string fields =
      R"(case { kernel: 'k<"\'>' } conditions { ecc: false } timing { samples_ns: 1.5 }
      native { key: 'rate' value: inf } native { key: 'third' value: 0.33333333333333331 } native { key: 'big' value: 1e300 }
      metrics { key: 'zero' value: 0 } metrics { key: 'odd' value: nan }
      metrics { key: 'a"b\\c\n{é}' value: -2.5e-300 } metrics { key: 'NULL' value: -inf })";
  Measure(fields + "artifacts { name: 'log' data: 'hello' }");
  ASSERT_OK_AND_ASSIGN(const std::vector<v1::Result> results, Do(LoadResults, ResultQuery{}));
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(results[0].device().name(), "lab/cuda0");
  EXPECT_EQ(results[0].measurement().DebugString(),
            FromText<v1::Measurement>(
                absl::StrCat(fields, "artifacts { name: 'log' hash: '", Sha256("hello"), "' }"))
                .DebugString());
  EXPECT_EQ(Do(GetBlob, Sha256("hello"), kMaxBlobBytes).value(), "hello");
}

TEST_F(Results, PartsAreStoredOnceWithTheirWholeAndAreNoProgress) {
  const int64_t agent = Join("lab", "devices { slot: 'cuda0' model: 'X' }");
  const int64_t run = Submit(1);
  const v1::Lease first = Lease(agent).at(0);
  const std::string program = R"(case { kernel: 'app' } origin: measured
      parts { part: 'scan' metrics { key: 'duration_ns' value: 5 } } parts { part: 'sort' })";
  EXPECT_THAT(Store(first, 0, program + " parts { part: 'scan' }"), IsBadInput("name of its own"));
  ASSERT_OK(Store(first, 0, program));
  ASSERT_OK(Store(first, 0, program + " parts { part: 'late' }"));
  EXPECT_EQ(JobOf(run).cases_done(), 1);
  ASSERT_OK(End(first, "", RetryPolicy{2, absl::ZeroDuration()}));
  const v1::Lease second = Lease(agent).at(0);
  ASSERT_EQ(second.work().steps(0).items_size(), 1);
  ASSERT_OK(Store(second, 1, "case { kernel: 'other' }"));
  ASSERT_OK(End(second));
  EXPECT_EQ(JobOf(run).state(), v1::Progress::done);
  EXPECT_EQ(QueryText(database_, R"(SELECT string_agg(kernel, ' ' ORDER BY r.id)
      FROM results r JOIN cases c ON c.id = case_id)"),
            "app app/scan app/sort other");
  EXPECT_EQ(QueryText(database_, "SELECT kernel FROM series JOIN cases c ON c.id = case_id"),
            "app/scan");
}

TEST_F(Results, ASeriesIsKeyedByConditionsThatChangeItsMeaning) {
  const std::string time = "metrics { key: 'duration_ns' value: 5 } ";
  Measure(time + "conditions { driver: '570' }");
  Measure(time + "conditions { driver: '580' }");
  Measure(time + "conditions { power_mode: 'MODE_15W' }");
  Measure(time + "cache: warm");
  NewRun run;
  run.provenance.set_branch("topic");
  Measure(time, run);
  run.in_series = false;
  Measure(time, run);
  Measure(time + "outcome: crashed");
  EXPECT_EQ(QueryText(database_, R"(SELECT string_agg(points::text, ' ' ORDER BY series_id) FROM
      (SELECT series_id, count(*) points FROM series_points GROUP BY 1) counts)"),
            "2 1 1 1");
}

TEST_F(Results, EachKeepsItsOwnValueInItsSeriesAsMetricsComeAndGo) {
  std::mt19937 random(7);
  for (int result = 1; result <= 12; ++result) {
    std::string metrics = "metrics { key: 'm0' value: nan } ";
    for (int metric = 1; metric < 40 + 5 * result; ++metric) {
      if (random() % 8 == 0) continue;
      absl::StrAppend(&metrics, "metrics { key: 'm", metric, "' value: ", result, ".", metric,
                      " } ");
    }
    Measure(metrics);
  }
  EXPECT_EQ(QueryText(database_, R"(
      SELECT string_agg(concat(result_id, metric, '=', value), ' ' ORDER BY result_id, metric)
      FROM series_points JOIN series ON id = series_id)"),
            QueryText(database_, R"(
      SELECT string_agg(concat(id, key, '=', value), ' ' ORDER BY id, key)
      FROM results, jsonb_each(metrics) WHERE key <> 'm0')"));
  EXPECT_EQ(QueryText(database_, "SELECT max(cardinality(numbers)) FROM points"), "32");
}

TEST_F(Results, AreFilteredAndTheLatestIsTheLatestMatch) {
  NewRun run;
  run.provenance.set_commit("abc123");
  Measure("case { kernel: 'a' } conditions { driver: '570' }", run);
  Measure("case { kernel: 'a' } conditions { driver: '580' }");
  Measure("case { kernel: 'b' } conditions { driver: '580' }");
  EXPECT_THAT(IdsOf("kernel: 'a'"), testing::ElementsAre(1, 2));
  EXPECT_THAT(IdsOf("latest: true"), testing::ElementsAre(2, 3));
  EXPECT_THAT(IdsOf("latest: true driver: '570'"), testing::ElementsAre(1));
  EXPECT_THAT(IdsOf("commit: 'abc'"), testing::ElementsAre(1));
  EXPECT_THAT(IdsOf("commit: '%'"), testing::IsEmpty());
}

TEST_F(Results, BlobsOfEverySizeRoundTrip) {
  for (const size_t size : {size_t{0}, kChunkBytes, 2 * kChunkBytes + 1}) {
    const std::string data = RandomHex(size).substr(0, size);
    EXPECT_EQ(Do(GetBlob, Do(PutBlob, data).value(), kMaxBlobBytes).value(), data);
  }
}

TEST_F(Results, AnUploadCannotClaimAnotherContentsHash) {
  auto request = FromText<v1::PutChunkRequest>("size: 4 upload: 'u' data: 'evil'");
  request.set_hash(Sha256("good"));
  EXPECT_THAT(Do(PutChunk, request), IsBadInput("SHA-256"));
  request.set_data("good");
  EXPECT_TRUE(Do(PutChunk, request)->complete());

  request = FromText<v1::PutChunkRequest>("hash: 'h' size: 2000000 upload: 'abandoned'");
  request.set_data(std::string(kChunkBytes, 'x'));
  EXPECT_FALSE(Do(PutChunk, request)->complete());
  ASSERT_OK(Do(DropAbandonedUploads, absl::ZeroDuration()));
  EXPECT_EQ(QueryText(database_, "SELECT string_agg(upload, ' ') FROM chunks"), "u");
  request.set_size(kMaxBlobBytes + 1);
  EXPECT_THAT(Do(PutChunk, request), IsBadInput("at most"));
}

}  // namespace
}  // namespace gpufarm
