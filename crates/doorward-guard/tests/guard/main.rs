//! The guard's decisions, on a clock that the tests move.

mod fitness;
mod limits;
mod money;
mod people;

use doorward_guard::{
    Actor, Call, Facts, Hold, Label, Ledger, Model, Money, Origin, Policy, Rank, Refusal, Rules,
    Setting, Tally, Verb,
};
use jiff::Timestamp;
use uuid::Uuid;

const NOON: &str = "2027-03-14T12:00:00Z";
const MANAGER: Actor = Actor { account: Uuid::from_u128(2), rank: Rank::Manager };

fn name(text: &str) -> Label {
    text.parse().unwrap()
}

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn model(facts: &str) -> Model {
    let mut model = Model::unknown(name("m"));
    model.learn(Origin::Settings, &toml::from_str::<Facts>(facts).unwrap());
    model
}

/// A guard with one priced model, whose calls are in the task `t`.
struct Site {
    policy: Policy,
    ledger: Ledger,
    now: Timestamp,
}

impl Site {
    fn new(rules: &str) -> Self {
        let rules: Rules = toml::from_str(rules).unwrap();
        rules.validate().unwrap();
        Self { policy: Policy::new(rules.into()), ledger: Ledger::default(), now: time(NOON) }
    }

    fn try_call(
        &mut self,
        user: &str,
        change: impl FnOnce(&mut Call<'_>),
    ) -> Result<Hold, Refusal> {
        let models = [model("price = { input = 1, output = 1 }")];
        let mut call = Call {
            task: Some(name("t")),
            user: user.parse().ok(),
            max_output_tokens: 10.try_into().ok(),
            ..Call::new(Verb::Chat, name("main"), &models)
        };
        change(&mut call);
        Ok(self.ledger.take(&self.policy.plan(&call, self.now)?)?.hold)
    }

    /// Makes a call that uses ten tokens and ten millionths, and says `ok` or what refused it.
    fn call(&mut self, user: &str) -> String {
        match self.try_call(user, |_| {}) {
            Ok(hold) => {
                self.ledger.settle(hold, Tally { money: Money(10), requests: 1, tokens: 10 });
                "ok".to_owned()
            }
            Err(Refusal::NoRoom(full)) => full.cap.to_string(),
            Err(refusal) => refusal.code().to_owned(),
        }
    }

    /// How many calls in a row go through, up to a hundred.
    fn room(&mut self, user: &str) -> usize {
        (0..100).take_while(|_| self.call(user) == "ok").count()
    }

    fn set(&mut self, setting: Setting) {
        let change = self.policy.change(&MANAGER, setting, self.now).unwrap();
        self.policy.adopt(change.setting);
    }
}
