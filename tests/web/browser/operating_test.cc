// Running the farm from the dashboard: logins, runs, boards, alerts and schedules.
#include "rpc/access_service.h"
#include "rpc/alert_service.h"
#include "store/watching/alerts.h"
#include "tests/web/browser/dashboard_fixture.h"

namespace gpufarm {
namespace {

using FarmPages = DashboardTest;

TEST_F(FarmPages, ALoginKeepsTheSharedViewAndEndsWithItsToken) {
  ASSERT_OK_AND_ASSIGN(const v1::Token token,
                       client_->Call(kAddToken, FromText<v1::Token>("name: 'viewer' role: read")));
  browser_.Open(url() + "/#/metrics?search=gld_transactions");
  ASSERT_TRUE(browser_.Type("token", absl::StrCat("gf_wrong", kEnterKey)));
  ASSERT_TRUE(browser_.Shows("unknown to this farm"));
  browser_.Evaluate("document.querySelector('input').value = ''");
  ASSERT_TRUE(browser_.Type("token", token.secret() + kEnterKey));
  ASSERT_TRUE(browser_.Shows("32-byte sectors that each request touches"));
  EXPECT_EQ(browser_.Evaluate("document.cookie"), "");

  Visit("/runs/new");
  EXPECT_TRUE(browser_.Shows("needs a token with the role submit"));
  ASSERT_OK(client_->Call(kRevokeToken, Named<v1::Token>("viewer")));
  Visit("/fleet");
  ASSERT_TRUE(browser_.Shows("or revoked"));
  EXPECT_TRUE(browser_.Finds("document.querySelector('input[name=token]')"));
}

TEST_F(FarmPages, ALinkLeavesNoSecretInTheAddressAndWorksOnce) {
  const std::string link = Gpufarm({"dashboard"}).output;
  browser_.Open(link);
  ASSERT_TRUE(browser_.Shows("Needs attention"));
  EXPECT_EQ(browser_.Evaluate("location"), url() + "/#/");
  ASSERT_TRUE(browser_.Click("Log out"));
  ASSERT_TRUE(browser_.Shows("Log in"));
  browser_.Open(link);
  EXPECT_TRUE(browser_.Shows("That link has been used"));
}

TEST_F(FarmPages, EmptyLoadingAndFailingPagesSaySo) {
  ASSERT_TRUE(LogInAs(v1::Access::admin));
  for (const auto& [path, text] : std::vector<std::pair<std::string, std::string>>{
           {"/", "Nothing has run yet"},
           {"/fleet", "No board has joined"},
           {"/history", "History begins with the first run"},
           {"/compare", "Nothing to compare"},
           {"/alerts", "No alert is open"},
           {"/schedules", "There is none yet"},
           {"/runs/5", "here is no run 5"},
           {"/nowhere", "No such page"}}) {
    Visit(path);
    ASSERT_TRUE(browser_.Shows(text));
  }
  ASSERT_OK(database_.Transact([&](Transaction& tx) {
    RETURN_IF_ERROR(tx.Execute("LOCK TABLE runs"));
    Visit("/runs");
    EXPECT_TRUE(browser_.Shows("Loading…"));
    return absl::OkStatus();
  }));
  ASSERT_TRUE(browser_.Shows("Nothing has run yet"));

  ASSERT_TRUE(browser_.Click("Fleet"));
  ASSERT_TRUE(browser_.Shows("No board has joined"));
  settings_.http = url().substr(url().rfind('/') + 1);
  coordinator_.reset();
  ASSERT_TRUE(browser_.Shows("may be out of date: the coordinator does not answer"));
  ASSERT_TRUE(browser_.Click("Alerts"));
  ASSERT_TRUE(browser_.Shows("This page could not be shown"));
  StartCoordinator();
  ASSERT_TRUE(browser_.Click("Try again"));
  EXPECT_TRUE(browser_.Shows("No alert is open"));
}

TEST_F(FarmPages, ARunIsStartedFollowedAndCancelled) {
  board_.holds_at = 1;
  const auto agent = StartAgent("lab", board_);
  ASSERT_TRUE(LogInAs(v1::Access::admin));
  ASSERT_TRUE(browser_.Click("Fleet"));
  ASSERT_TRUE(browser_.Click("Drain"));
  ASSERT_TRUE(browser_.Type("note", absl::StrCat("new fan", kEnterKey)));
  ASSERT_TRUE(browser_.Shows("new fan"));
  ASSERT_TRUE(browser_.Click("Resume"));
  ASSERT_TRUE(browser_.Shows("idle"));

  ASSERT_TRUE(browser_.Click("Runs"));
  ASSERT_TRUE(browser_.Click("Start a run"));
  ASSERT_TRUE(browser_.Choose("suite", "banks"));
  ASSERT_TRUE(browser_.Click("Start"));
  ASSERT_TRUE(browser_.Shows("Run 1: banks"));
  ASSERT_TRUE(browser_.Shows("running 1 of"));
  board_.holds_at = 2;
  ASSERT_TRUE(browser_.Shows("running 2 of"));

  const int64_t waiting = SubmitOddSuite();
  const std::string reason = client_->Call(kGetRun, RunNumber(waiting))->jobs(0).waits_for();
  ASSERT_NE(reason, "");
  Visit("/fleet");
  ASSERT_TRUE(browser_.Shows("queued " + reason));
  ASSERT_TRUE(browser_.Click("2: odd"));
  ASSERT_TRUE(browser_.Click("Cancel"));
  ASSERT_TRUE(browser_.Click("Cancel the run"));
  EXPECT_TRUE(browser_.Shows("Run 2: odd cancelled"));
  EXPECT_EQ(client_->Call(kGetRun, RunNumber(waiting))->state(), v1::Progress::cancelled);
}

TEST_F(FarmPages, AnAlertIsHandledWithTheKeyboardAlone) {
  ASSERT_OK(database_.Transact([](Transaction& tx) {
    auto alert = FromText<v1::Alert>(R"(
        identity: "x" kind: regression severity: critical summary: "=1+1 <b>slower</b>"
        evidence: "five reruns agree" items { kernel: "=1+1" metric: "duration_ns" before: 1000 after: 2500 })");
    return SaveAlert(tx, alert);
  }));
  const auto stored = [&] {
    return client_->Call(kListAlerts, FromText<v1::ListAlertsRequest>("filter { ids: 1 }"))
        ->alerts(0);
  };
  const auto use = [&](const std::string& control, const std::string& then) {
    const testing::AssertionResult reached = browser_.TabTo(control);
    if (!reached) return reached;
    browser_.Press(kEnterKey);
    return browser_.Shows(then);
  };
  ASSERT_TRUE(LogInAs(v1::Access::submit));
  ASSERT_TRUE(use("=1+1 <b>slower</b>", "five reruns agree"));
  EXPECT_EQ(browser_.Evaluate("document.activeElement.tagName"), "H1");
  EXPECT_TRUE(browser_.Shows("1 µs 2.5 µs 2.50×"));
  ASSERT_TRUE(use("Acknowledge", "handled by"));
  EXPECT_EQ(stored().state(), v1::Alert::acknowledged);

  ASSERT_TRUE(use("Accept", "becomes the baseline"));
  browser_.Press(kEscapeKey);
  ASSERT_TRUE(browser_.Finds("document.activeElement.textContent === 'Accept…'"));
  ASSERT_TRUE(use("Mute", "sends nothing"));
  ASSERT_TRUE(use("Mute", "muted until"));
  EXPECT_TRUE(stored().has_muted_until());
  ASSERT_TRUE(use("Accept", "becomes the baseline"));
  ASSERT_TRUE(browser_.Type("note", absl::StrCat("worth it", kEnterKey)));
  ASSERT_TRUE(browser_.Shows(": worth it"));
  EXPECT_EQ(stored().state(), v1::Alert::accepted);

  const std::string page = "getComputedStyle(document.body).backgroundColor";
  const std::string light = browser_.Evaluate(page);
  ASSERT_TRUE(use("Dark theme", "Light theme"));
  EXPECT_NE(browser_.Evaluate(page), light);
  browser_.Press(kEnterKey);
}

TEST_F(FarmPages, AScheduleIsAddedRunPausedAndDeleted) {
  const auto agent = StartAgent("lab", board_);
  RunOddSuite();
  ASSERT_TRUE(LogInAs(v1::Access::admin));
  ASSERT_TRUE(browser_.Click("Schedules"));
  ASSERT_TRUE(browser_.Click("Add a schedule"));
  ASSERT_TRUE(browser_.Type("name", "nightly"));
  ASSERT_TRUE(browser_.Choose("suite", "odd, as in run 1"));
  ASSERT_TRUE(browser_.Type("cron", absl::StrCat("x", kEnterKey)));
  ASSERT_TRUE(browser_.Finds("document.querySelector('dialog [role=alert]')"));
  browser_.Evaluate("document.querySelector('[name=cron]').value = '0 2 1 1 *'");
  ASSERT_TRUE(browser_.Click("Add"));
  ASSERT_TRUE(browser_.Click("Run now"));
  ASSERT_TRUE(browser_.Shows("run 2"));
  ASSERT_TRUE(browser_.Click("Pause"));
  ASSERT_TRUE(browser_.Shows("all paused"));
  ASSERT_TRUE(browser_.Click("Delete"));
  ASSERT_TRUE(browser_.Shows("history are kept"));
  ASSERT_TRUE(browser_.Click("Delete"));
  EXPECT_TRUE(browser_.Shows("There is none yet"));
}

}  // namespace
}  // namespace gpufarm
