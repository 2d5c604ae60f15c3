#include "absl/strings/match.h"
#include "tests/notifying/channel_fixture.h"
#include "tests/notifying/servers.h"
#include "tests/support/database/test_database.h"

namespace gpufarm {
namespace {

using AlertmanagerChannel = ChannelsTest;
using testing::ElementsAre;
using testing::Pair;

TEST_F(AlertmanagerChannel, FiresFromOpenedToClosed) {
  Alertmanager server(receiver_.url());
  const auto passed_on = [&](const std::string& status) {
    const auto requests = receiver_.requests();
    return !requests.empty() &&
           absl::StrContains(requests.back().body, R"("status":")" + status + R"(","alerts")");
  };
  ASSERT_OK(Add("pager", "kind: alertmanager url: '" + server.url() + "'"));
  const std::string alert =
      "kind: regression cause: 'code' suite: 'demo' opened_at { seconds: 1700000000 } ";
  Notify("opened", "slow/1", alert + "severity: warning summary: 'slower'");
  Notify("updated", "slow/1", alert + "severity: critical summary: 'much slower'");
  AwaitEmptyBacklog("pager");
  EXPECT_TRUE(Eventually([&] { return passed_on("firing"); }));
  ASSERT_EQ(server.Alerts().size(), 1);

  server.Restart();
  ASSERT_TRUE(Eventually([&] { return server.Alerts().size() == 1; }));
  Alertmanager::Firing firing = server.Alerts().at(0);
  EXPECT_THAT(firing.labels,
              ElementsAre(Pair("alertname", "gpufarm_regression"), Pair("channel", "pager"),
                          Pair("identity", "slow/1"), Pair("suite", "demo")));
  EXPECT_EQ(firing.annotations["severity"], "critical");
  EXPECT_THAT(firing.annotations["summary"], testing::EndsWith("much slower"));

  EXPECT_TRUE(Eventually([&] { return receiver_.requests().size() >= 2; }));
  Notify("closed", "slow/1", alert);
  AwaitEmptyBacklog("pager");
  EXPECT_THAT(server.Alerts(), testing::IsEmpty());
  EXPECT_TRUE(Eventually([&] { return passed_on("resolved"); }));
  EXPECT_EQ(QueryText(database_, "SELECT count(*) FROM outbox"), "0");

  Notify("opened", "slow/1");
  AwaitEmptyBacklog("pager");
  EXPECT_EQ(server.Alerts().size(), 1);
  coordinator_.reset();
}

TEST_F(AlertmanagerChannel, ABoardsAlertStaysOneWhenASecondSuiteSeesIt) {
  const Alertmanager server(receiver_.url());
  ASSERT_OK(Add("pager", "kind: alertmanager url: '" + server.url() + "'"));
  const std::string alert = "kind: regression cause: 'clocks' opened_at { seconds: 1700000000 } ";
  Notify("opened", "hot/1", alert + "suite: 'demo'");
  Notify("updated", "hot/1", alert + "first_suite: 'demo'");
  AwaitEmptyBacklog("pager");
  EXPECT_EQ(server.Alerts().size(), 1);
  Notify("closed", "hot/1", alert + "first_suite: 'demo'");
  AwaitEmptyBacklog("pager");
  EXPECT_THAT(server.Alerts(), testing::IsEmpty());
}

TEST_F(AlertmanagerChannel, OneOffsAreNotRepeated) {
  const Alertmanager server(receiver_.url());
  ASSERT_OK(Add("pager", "kind: alertmanager url: '" + server.url() + "/api/v2/alerts/'"));
  EXPECT_EQ(ErrorOfTest("pager"), "");
  Notify("opened", "night", "kind: digest");
  Notify("opened", "counter", "kind: notice");
  AwaitEmptyBacklog("pager");
  EXPECT_EQ(server.Alerts().size(), 3);
  EXPECT_EQ(QueryText(database_, "SELECT count(*) FROM outbox"), "0");
}

TEST_F(AlertmanagerChannel, PassesAProxyWithAPrefixAndCredentials) {
  const std::string proxied = "kind: alertmanager url: '" + receiver_.url() + "/am/?x=1' ";
  ASSERT_OK(Add("token", proxied + "secret: 'abc'"));
  ASSERT_OK(Add("login", proxied + "user: 'me' secret: 'abc'"));
  EXPECT_EQ(ErrorOfTest("token"), "");
  EXPECT_EQ(ErrorOfTest("login"), "");
  const auto requests = receiver_.requests();
  EXPECT_EQ(requests.at(0).target, "/am/api/v2/alerts?x=1");
  EXPECT_EQ(requests.at(0).headers.at("Authorization"), "Bearer abc");
  EXPECT_EQ(requests.at(1).headers.at("Authorization"), "Basic bWU6YWJj");
}

}  // namespace
}  // namespace gpufarm
