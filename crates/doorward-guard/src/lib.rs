//! Decides whether a call to a model may be made. It does no I/O, and is told the time.
//!
//! ```
//! use doorward_guard::{Call, Ledger, Model, Policy, Refusal, Rules, Verb};
//!
//! let rules: Rules = toml::from_str("tasks.reply.limits.task.requests.day = 1")?;
//! let (policy, mut ledger) = (Policy::new(rules.into()), Ledger::default());
//! let models = [Model::unknown("acme/small".parse()?)];
//! let call = Call { task: Some("reply".parse()?), ..Call::new(Verb::Chat, "main".parse()?, &models) };
//!
//! let plan = policy.plan(&call, "2027-03-14T09:00:00Z".parse()?)?;
//! let _first = ledger.take(&plan)?;
//! assert!(matches!(ledger.take(&plan), Err(Refusal::NoRoom(full)) if full.is_only_held()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The operator's [`Rules`] and the admins' [`Setting`]s make a [`Policy`]. It turns a [`Call`]
//! into a [`Plan`]: the [`Cap`]s that apply, and what to hold. A [`Ledger`] takes the [`Hold`] if
//! there is room, and settles it with the call's journal [`Entry`]. What people should hear of is
//! an [`Event`].

mod admission;
mod anomaly;
mod block;
mod calendar;
mod cap;
mod change;
mod event;
mod journal;
mod label;
mod ledger;
mod limits;
mod model;
mod money;
mod need;
mod off_purpose;
mod plan;
mod policy;
mod price;
mod refusal;
mod rights;
mod rules;
mod tally;
mod tariff;

pub use admission::Admission;
pub use anomaly::Rule;
pub use block::{Block, NewBlock};
pub use calendar::{Calendar, Period, Span};
pub use cap::{Cap, Ceiling, Reading};
pub use change::{Activity, Change, GuardChoice, Setting, SiteChoice, TaskChoice};
pub use event::{Audience, Event, Happening};
pub use journal::{Entry, Note, Status};
pub use label::{BadLabel, Label, Reason};
pub use ledger::{Hold, Ledger, Taken};
pub use limits::{Amounts, Budget, BudgetScope, ByPeriod, Limits, Quantity, Scope, Unit};
pub use model::{Ability, Facts, Fitness, Model, Origin};
pub use money::{BadAmount, Money, Rate};
pub use need::{Need, Needs, Verb};
pub use off_purpose::{FlagRefusal, OFF_PURPOSE_FROM, Reference};
pub use plan::{Call, MOST_ANSWERS, Plan};
pub use policy::Policy;
pub use price::{Price, Tier, Usage};
pub use refusal::Refusal;
pub use rights::{Actor, Denied, Rank};
pub use rules::{GuardMode, GuardSettings, Rules, ScanMode, Speaker, Task};
pub use tally::{Account, Posting, Tally};
pub use tariff::{Advice, Tariff};
