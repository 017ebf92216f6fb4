//! The admitter of the jobs that are kept in the store.

use async_trait::async_trait;
use axum::http::StatusCode;
use doorward_store::{Job, JobKind, Meter, Spend, Store, Taken};
use jiff::Timestamp;

use crate::{Admitter, AdmitterError, Call, JobPass, Problem};

/// Admits the jobs that `doorward job new` and `POST /api/v1/jobs` make.
pub struct StoreAdmitter(pub Store);

#[async_trait]
impl Admitter for StoreAdmitter {
    async fn identify(&self, credential: &str) -> Result<Option<JobPass>, AdmitterError> {
        let job = self.0.active_job(credential, Timestamp::now()).await?;
        Ok(job.map(|job| JobPass {
            id: job.id.to_string(),
            is_service: job.kind == JobKind::Service,
            details: Box::new(job),
        }))
    }

    async fn admit(
        &self,
        pass: &JobPass,
        call: Call,
    ) -> Result<Result<(), Problem>, AdmitterError> {
        let (job, meter) = (job(pass)?, meter(call));
        let (kind, calls) = (job.kind, plural(call));
        let refusal = |outcome, title| {
            let slug = format!("{kind}-{}-{outcome}", calls.replace([' ', '_'], "-"));
            Problem::new(StatusCode::FORBIDDEN, slug, title)
        };
        Ok(match self.0.take(job, meter).await? {
            Taken::Granted => Ok(()),
            Taken::UsedUp { cap } => Err(refusal("used", "The job's cap is used up")
                .detail(format!("This {kind} job has made all {cap} of its {calls}."))
                .with("max", cap)),
            Taken::NotAllowed => Err(refusal("not-allowed", "The job may not make this call")
                .detail(format!("This {kind} job has no cap for {calls}, so it may make none."))),
        })
    }

    async fn release(&self, pass: &JobPass, call: Call) -> Result<(), AdmitterError> {
        Ok(self.0.give_back(job(pass)?, meter(call)).await?)
    }

    async fn record(&self, pass: &JobPass, _: Call, spend: Spend) -> Result<(), AdmitterError> {
        Ok(self.0.add_spend(job(pass)?.id, spend).await?)
    }
}

fn job(pass: &JobPass) -> Result<&Job, AdmitterError> {
    Ok(pass.details.downcast_ref().ok_or("the job was identified by another admitter")?)
}

fn meter(call: Call) -> Meter {
    match call {
        Call::Scan { source, .. } => source.into(),
        Call::Search { .. } => Meter::Search,
    }
}

fn plural(call: Call) -> String {
    match call {
        Call::Scan { source, .. } => format!("{} scans", source.name()),
        Call::Search { .. } => "searches".to_owned(),
    }
}
