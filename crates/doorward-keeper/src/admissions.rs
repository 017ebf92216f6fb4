//! Gives admissions, and honours them.

use std::num::NonZeroU32;

use doorward_guard::{Admission, Calendar, Label, Ledger, Verb};
use doorward_store::StoreError;
use secrecy::SecretString;

use crate::{Keeper, Stop, Unavailable};

impl Keeper {
    /// Checks blocks and the task's limits once, for a whole piece of work, and gives the token.
    pub async fn admit(
        &self,
        task: Option<&Label>,
        user: Option<Label>,
        turn_ref: Option<Label>,
        seconds: NonZeroU32,
    ) -> Result<(SecretString, Admission), Stop> {
        self.journal.check_health()?;
        let view = self.view();
        let (admission, caps) =
            view.policy.plan_admission(task, user, turn_ref, seconds, self.now())?;
        let accounts: Vec<_> = caps.iter().map(|cap| cap.account.clone()).collect();
        let check = |ledger: &mut Ledger, at: Calendar| (at, ledger.check(&caps, &at));
        let (at, near) = self.with_ledger(&accounts, check).await?;
        self.warn(&near.map_err(|refusal| self.stop(refusal, &view.policy, &at))?, &at);
        Ok((self.store.create_admission(&admission).await?, admission))
    }

    /// The admission that has this token, if it is valid for this task and person.
    pub async fn admission(
        &self,
        token: &str,
        task: Option<&Label>,
        user: Option<&Label>,
    ) -> Result<Option<Admission>, Unavailable> {
        Ok(self.valid_admission(token, task, user).await?)
    }

    /// The same, using one of its calls. Counting tokens is no call.
    pub(crate) async fn use_admission(
        &self,
        token: &str,
        task: Option<&Label>,
        user: Option<&Label>,
        verb: Verb,
    ) -> Result<Option<Admission>, StoreError> {
        let Some(admission) = self.valid_admission(token, task, user).await? else {
            return Ok(None);
        };
        let has_room = verb == Verb::CountTokens || self.store.use_admission(token).await?;
        Ok(has_room.then_some(admission))
    }

    async fn valid_admission(
        &self,
        token: &str,
        task: Option<&Label>,
        user: Option<&Label>,
    ) -> Result<Option<Admission>, StoreError> {
        let admission = self.store.admission(token).await?;
        Ok(admission.filter(|admission| admission.covers(task, user, self.now())))
    }
}
