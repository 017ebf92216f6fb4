//! Admins' changes: checked by the policy, stored with their records, and in force at once.

use doorward_guard::{Account, Actor, Block, Denied, Event, Label, NewBlock, Period, Setting};
use doorward_store::{Role, StoreError};
use uuid::Uuid;

use crate::{ChangeError, Keeper, View};

impl Keeper {
    /// Makes a setting.
    pub async fn set(&self, actor: &Actor, setting: Setting) -> Result<(), ChangeError> {
        let changing = self.changing.lock().await;
        let view = self.view();
        let change = view.policy.change(actor, setting, self.now())?;
        let accounts = match &change.setting {
            Setting::Declared { endpoint, .. } if view.directory.endpoint(endpoint).is_none() => {
                return Err(Denied::UnknownEndpoint.into());
            }
            Setting::Site(site) => &site.watchers[..],
            Setting::Link { account, .. } => std::slice::from_ref(account),
            _ => &[],
        };
        let known = self.store.accounts().await?;
        if !accounts.iter().all(|&id| known.iter().any(|account| account.id == id)) {
            return Err(Denied::UnknownAccount.into());
        }
        let telling = match change.event.clone() {
            Some(event) => Some(self.telling(event).await?),
            None => None,
        };
        self.store.change_guard(&change, telling.as_ref()).await?;
        let is_about_models = matches!(change.setting, Setting::Declared { .. });
        let mut view = View::clone(&view);
        view.policy.adopt(change.setting);
        self.show(view);
        drop(changing);
        if is_about_models {
            self.watch_fitness().await;
        }
        Ok(())
    }

    /// Restarts the count of a task, or of a person in it, for the rest of the day or month.
    pub async fn forgive(
        &self,
        actor: &Actor,
        task: &Label,
        user: Option<&Label>,
        period: Period,
    ) -> Result<(), ChangeError> {
        let accounts = [Account::in_task(task, user)];
        let setting = self.with_ledger(&accounts, |ledger, at| {
            let (used, _) = ledger.standing(&accounts[0], period.into(), &at);
            Setting::Forgiven { account: accounts[0].clone(), period, at, used }
        });
        self.set(actor, setting.await?).await
    }

    /// Blocks a person from a task's group, or from a group. `origin` is the flag that led to it.
    pub async fn block(
        &self,
        actor: &Actor,
        new: NewBlock<'_>,
        origin: Option<Uuid>,
    ) -> Result<Block, ChangeError> {
        let origin = match origin {
            Some(id) => self.store.event(id).await?,
            None => None,
        };
        let new = NewBlock { origin: origin.as_ref(), ..new };
        let (block, event) =
            self.view().policy.block(actor, &new, &self.owners().await?, self.now())?;
        self.journal.flush().await?;
        if !self.store.knows_person(&block.user).await? {
            return Err(Denied::UnknownUser.into());
        }
        self.save_block(block, event, Denied::AlreadyBlocked).await
    }

    /// Lifts a block.
    pub async fn lift(
        &self,
        actor: &Actor,
        id: Uuid,
        note: Option<&str>,
    ) -> Result<Block, ChangeError> {
        let block = self.store.block(id).await?.ok_or(Denied::NotFound)?;
        let owners = self.owners().await?;
        let (block, event) = self.view().policy.lift(actor, block, note, &owners, self.now())?;
        self.save_block(block, event, Denied::NotBlocked).await
    }

    async fn save_block(
        &self,
        block: Block,
        event: Event,
        lost: Denied,
    ) -> Result<Block, ChangeError> {
        let _changing = self.changing.lock().await;
        let has_changed = self.store.save_block(&block, &self.telling(event).await?).await?;
        self.reload_policy().await?;
        self.wake_webhooks();
        has_changed.then_some(block).ok_or(lost.into())
    }

    async fn owners(&self) -> Result<Vec<Uuid>, StoreError> {
        let accounts = self.store.accounts().await?.into_iter();
        Ok(accounts
            .filter(|account| account.role == Some(Role::Owner))
            .map(|owner| owner.id)
            .collect())
    }
}
