//! Off-purpose flags: those that programs report, and those that the classifier files.

use std::sync::Arc;

use doorward_guard::{Entry, Event, FlagRefusal, Label, OFF_PURPOSE_FROM, Reason, Reference};
use tokio::sync::mpsc;
use uuid::Uuid;

use crate::journal::OpenCall;
use crate::{FlagError, Keeper, Unavailable};

const MOST_WAITING: usize = 256;
const END_BYTES: usize = 8192;

/// Given a purpose and a message, blocks and gives the probability that the message is off it.
pub type Classifier = Arc<dyn Fn(&str, &str) -> f32 + Send + Sync>;

/// A program's word that a request was off its task's purpose, as the program sent it.
#[derive(Clone, Copy, Debug, Default)]
pub struct FlagReport<'a> {
    /// The task.
    pub task: &'a str,
    /// The person. With a request id, it is the row's unless given.
    pub user: Option<&'a str>,
    /// The turn.
    pub turn_ref: Option<&'a str>,
    /// The journal row.
    pub request_id: Option<&'a str>,
    /// The model's reason.
    pub reason: Option<&'a str>,
}

pub(crate) struct Samples(mpsc::Sender<Sample>);

pub(crate) struct Sample {
    task: Label,
    user: Option<Label>,
    reference: Reference,
    purpose: String,
    message: String,
}

impl Samples {
    pub fn new() -> (Self, mpsc::Receiver<Sample>) {
        let (sender, receiver) = mpsc::channel(MOST_WAITING);
        (Self(sender), receiver)
    }

    /// Never waits. When the classifier is behind, the sample is simply smaller.
    pub fn offer(&self, entry: &Entry, purpose: String, message: String) {
        if let Some(task) = entry.task.clone() {
            let (user, reference) = (entry.user.clone(), reference_to(entry));
            let _ = self.0.try_send(Sample { task, user, reference, purpose, message });
        }
    }
}

/// Bounds a waiting message's memory. People put their request at its start or its end.
pub(crate) fn both_ends(message: String) -> String {
    if message.len() <= 2 * END_BYTES {
        return message;
    }
    let (head, tail) = (
        message.floor_char_boundary(END_BYTES),
        message.ceil_char_boundary(message.len() - END_BYTES),
    );
    format!("{}\n{}", &message[..head], &message[tail..])
}

/// A call that is part of a turn is flagged as that turn, so that the turn has one flag.
fn reference_to(entry: &Entry) -> Reference {
    entry.turn_ref.clone().map_or(Reference::Request(entry.id), Reference::Turn)
}

impl Keeper {
    /// Files a flag. It tests the task, the mode, the reference and the user, in that order.
    pub async fn flag(&self, report: FlagReport<'_>) -> Result<Event, FlagError> {
        let view = self.view();
        view.policy.accepts_flags(report.task)?;
        let task: Label = report.task.parse().or(Err(FlagRefusal::UnknownTask))?;
        let mut reference = Reference::read(report.turn_ref, report.request_id)?;
        let user = report.user.map(str::parse::<Label>).transpose();
        let mut user = user.or(Err(FlagRefusal::InvalidUser))?;

        self.journal.flush().await?;
        if let Some(user) = &user
            && !self.store.knows_person(user).await?
        {
            return Err(FlagRefusal::UnknownUser.into());
        }
        let mut request_id = None;
        if let Reference::Request(id) = reference {
            let row = self.row(id).await?.ok_or(FlagRefusal::NotRecorded)?;
            if row.task.as_ref() != Some(&task) || (user.is_some() && user != row.user) {
                return Err(FlagRefusal::InvalidRef.into());
            }
            (reference, user, request_id) = (reference_to(&row), row.user, Some(id));
        }
        let reason = report.reason.and_then(Reason::new);
        let [flag, signal] =
            view.policy.flag((&task, user.as_ref()), &reference, reason, None, self.now());
        let flag = Event { request_id, ..flag };
        match self.record([flag.clone(), signal]).await? {
            true => Ok(flag),
            false => Err(FlagRefusal::Duplicate.into()),
        }
    }

    pub(crate) async fn classify(
        self: Arc<Self>,
        classifier: Classifier,
        mut samples: mpsc::Receiver<Sample>,
    ) {
        while let Some(Sample { task, user, reference, purpose, message }) = samples.recv().await {
            let classifier = classifier.clone();
            match tokio::task::spawn_blocking(move || classifier(&purpose, &message)).await {
                Ok(probability @ OFF_PURPOSE_FROM..) => {
                    let (view, about) = (self.view(), (&task, user.as_ref()));
                    let events =
                        view.policy.flag(about, &reference, None, Some(probability), self.now());
                    let _ = self.record(events).await.map_err(Unavailable::from);
                }
                Ok(_) => {}
                Err(_) => tracing::error!("guard.classifier_failed"),
            }
        }
    }

    /// A call's row, even while its answer is still being streamed. Looking among the open calls
    /// first finds one that ends between the two questions.
    async fn row(&self, id: Uuid) -> Result<Option<Entry>, Unavailable> {
        match self.store.open_call::<OpenCall>(id).await? {
            Some(call) => Ok(Some(call.entry)),
            None => Ok(self.store.entry(id).await?),
        }
    }
}
