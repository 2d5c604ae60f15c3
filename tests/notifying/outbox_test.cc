#include "store/notifying/outbox.h"

#include <array>

#include "tests/notifying/channel_fixture.h"
#include "tests/support/database/test_database.h"

namespace gpufarm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Outbox : public ChannelsTest {
 protected:
  // For tests that play the sender themselves.
  std::vector<OutboxClaim> Claim(absl::Duration lease = absl::Hours(1)) {
    return database_.Transact([&](Transaction& tx) { return ClaimMessages(tx, lease); }).value();
  }

  void Arrive(const OutboxClaim& claim) {
    EXPECT_OK(database_.Transact([&](Transaction& tx) { return MessageArrived(tx, claim, {}); }));
  }

  std::string RowsInOutbox() { return QueryText(database_, "SELECT count(*) FROM outbox"); }
};

TEST_F(Outbox, NothingIsSentOfATransactionThatFails) {
  AddWebhook("ops");
  EXPECT_FALSE(database_
                   .Transact([](Transaction& tx) {
                     EXPECT_OK(QueueNotification(tx, FromText<v1::Notification>("event: opened")));
                     return absl::UnknownError("later on");
                   })
                   .ok());
  EXPECT_THAT(Heard("ops"), ElementsAre());
}

TEST_F(Outbox, RetriesSurviveARestartAndKeepTheirId) {
  AddWebhook("ops");
  AnswerAlways({503});
  Notify("opened", "a");
  ASSERT_TRUE(Eventually([&] { return Tried("ops").size() >= 3; }));
  const v1::AlertChannel failing = Listed("ops");
  EXPECT_EQ(failing.backlog(), 1);
  EXPECT_THAT(failing.last_error(), HasSubstr("HTTP 503"));

  coordinator_.reset();
  AnswerAlways({204, ""});
  StartCoordinator();
  AwaitEmptyBacklog("ops");
  EXPECT_TRUE(Listed("ops").has_last_sent_at());
  std::set<std::string> bodies;
  for (const auto& request : receiver_.requests()) bodies.insert(request.body);
  EXPECT_EQ(bodies.size(), 1);
  EXPECT_EQ(RowsInOutbox(), "0");
}

TEST_F(Outbox, WaitsDoubleUpToALimit) {
  AddWebhook("ops");
  coordinator_.reset();
  Notify("opened", "a");
  std::vector<int64_t> seconds;
  for (int i = 0; i < 9; ++i) {
    const OutboxClaim claim = Claim().at(0);
    ASSERT_OK(database_.Transact([&](Transaction& tx) {
      RETURN_IF_ERROR(MessageFailed(tx, claim, DeliveryPolicy(), absl::ZeroDuration()).status());
      seconds.push_back(
          tx.QueryInteger("SELECT extract(epoch FROM due_at - now())::int FROM outbox").value());
      return HurryBacklog(tx, "ops");
    }));
  }
  EXPECT_THAT(seconds, ElementsAre(5, 10, 20, 40, 80, 160, 320, 600, 600));
}

TEST_F(Outbox, AServerThatAsksForQuietGetsIt) {
  settings_.delivery.longest_retry = absl::Hours(1);
  StartCoordinator();
  AddWebhook("ops");
  AnswerAlways({429, "", {{"Retry-After", "3000"}}});
  Notify("opened", "a");
  Notify("opened", "b");
  ASSERT_TRUE(Eventually([&] { return Listed("ops").has_last_error_at(); }));
  EXPECT_EQ(QueryText(database_, "SELECT free_at - last_error_at FROM channels"), "00:50:00");
  EXPECT_THAT(Claim(), testing::IsEmpty());
}

TEST_F(Outbox, ARefusedMessageHoldsBackOnlyItsOwnAlert) {
  AddWebhook("ops");
  receiver_.AnswerWith([](const WebhookReceiver::Request& request) {
    return WebhookReceiver::Reply{BodyOf(request).alert().identity() == "a" ? 400 : 200};
  });
  for (const char* event : {"opened", "closed"}) {
    Notify(event, "a");
    Notify(event, "b");
  }
  ASSERT_TRUE(Eventually([&] { return Listed("ops").backlog() == 2; }));
  EXPECT_THAT(Tried("ops"), testing::Contains("closed b"));
  EXPECT_THAT(Tried("ops"), testing::Not(testing::Contains("closed a")));
  AnswerAlways({});
  EXPECT_EQ(Heard("ops").back(), "closed a");
}

TEST_F(Outbox, SilentChannelsHoldUpNeitherTheOthersNorAStop) {
  const auto released = std::make_shared<StopFlag>();
  WebhookReceiver silent;
  silent.AnswerWith([released](const WebhookReceiver::Request&) {
    released->WaitFor(absl::Minutes(5));
    return WebhookReceiver::Reply();
  });
  for (int i = 0; i < 6; ++i)
    EXPECT_OK(Add(absl::StrCat("dead", i), "kind: webhook url: '" + silent.url() + "'"));
  AddWebhook("ops");
  Notify("opened", "a");
  Notify("closed", "a");
  EXPECT_THAT(Heard("ops"), ElementsAre("opened a", "closed a"));
  EXPECT_EQ(Listed("dead0").backlog(), 2);
  coordinator_.reset();
  EXPECT_EQ(RowsInOutbox(), "12");
  released->Stop();
}

TEST_F(Outbox, SeveralCoordinatorsSendEachMessageOnceAndInOrder) {
  CoordinatorSettings another = settings_;
  another.listen = "127.0.0.1:0";
  another.heartbeat = absl::Milliseconds(5);
  const std::array others = {Coordinator::Start(another).value(),
                             Coordinator::Start(another).value()};
  AddWebhook("one");
  AddWebhook("two");
  std::vector<std::string> expected;
  for (int i = 0; i < 30; ++i) {
    for (const char* event : {"opened", "updated", "closed"}) {
      Notify(event, absl::StrCat(i % 4));
      expected.push_back(absl::StrCat(event, " ", i % 4));
    }
  }
  EXPECT_EQ(Heard("one"), expected);
  EXPECT_EQ(Heard("two"), expected);
}

TEST_F(Outbox, AClaimExcludesOthersUntilItRunsOut) {
  AddWebhook("ops");
  coordinator_.reset();
  Notify("opened", "a");
  Notify("opened", "b");
  const OutboxClaim crashed = Claim(absl::ZeroDuration()).at(0);
  const OutboxClaim successor = Claim().at(0);
  EXPECT_EQ(successor.message_id, crashed.message_id);
  Arrive(crashed);
  EXPECT_THAT(Claim(), testing::IsEmpty());
  EXPECT_EQ(RowsInOutbox(), "2");
  Arrive(successor);
  EXPECT_EQ(Claim().at(0).delivery.alert().identity(), "b");
}

TEST_F(Outbox, WhatIsGivenUpIsCountedAndLaterForgotten) {
  settings_.delivery.patience = absl::ZeroDuration();
  StartCoordinator();
  AddWebhook("ops");
  AnswerAlways({500});
  Notify("opened", "a");
  Notify("closed", "a");
  EXPECT_THAT(Heard("ops"), ElementsAre("opened a", "closed a"));
  EXPECT_EQ(Listed("ops").given_up(), 2);
  settings_.delivery.memory = -absl::Seconds(1);
  StartCoordinator();
  EXPECT_TRUE(Eventually([&] { return RowsInOutbox() == "0"; }));
}

TEST_F(Outbox, ATestThatArrivesHurriesTheBacklog) {
  AddWebhook("ops");
  coordinator_.reset();
  Notify("opened", "a");
  QueryText(database_, "UPDATE outbox SET due_at = now() + '1 day' RETURNING id");
  StartCoordinator();
  EXPECT_EQ(ErrorOfTest("ops"), "");
  EXPECT_THAT(Heard("ops"), ElementsAre(testing::StartsWith("test "), "opened a"));
}

TEST_F(Outbox, ADeletedChannelTakesItsBacklogAndSecretsAlong) {
  AddWebhook("ops");
  AnswerAlways({500});
  Notify("opened", "a");
  EXPECT_EQ(client_->Call(kDeleteChannel, Named<v1::ChannelRequest>("ops"))->backlog(), 1);
  Notify("closed", "a");
  EXPECT_EQ(RowsInOutbox(), "0");
  EXPECT_EQ(QueryText(database_, "SELECT count(*) FROM channel_secrets"), "0");
}

}  // namespace
}  // namespace gpufarm
