//! The `[judge]` settings, and the judge that they describe.

use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::Arc;

use doorward_outbound::{ApiKey, BaseUrl, KeyHeader, Remote, RemoteError};
use doorward_scan::{Judge, Scanner, Score};
use serde::Deserialize;
use serde::de::value::{self, StrDeserializer};
use tokio::runtime::Handle;

use crate::cascade::Cascade;
use crate::chat::Chat;
use crate::hosted::HostedJudge;
use crate::local::LocalJudge;
use crate::pacer::Pacer;
use crate::typesafe::{self, TypeSafe};
use crate::wire::Wire;

const MOST_ANSWER_BYTES: usize = 1 << 20;

/// Which judge answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JudgeType {
    /// The model that is compiled in.
    #[default]
    Builtin,
    /// Jev, or any server that speaks TypeSafe's format.
    Typesafe,
    /// Any model behind an OpenAI-compatible chat API.
    Chat,
    /// No judge, so nothing can be scanned.
    None,
}

impl FromStr for JudgeType {
    type Err = BadJudgeSettings;

    fn from_str(name: &str) -> Result<Self, BadJudgeSettings> {
        Self::deserialize(StrDeserializer::<value::Error>::new(name))
            .map_err(|_| BadJudgeSettings::UnknownType)
    }
}

impl JudgeType {
    /// Whether texts go to another service, whose key they may spend.
    pub fn is_hosted(self) -> bool {
        matches!(self, Self::Typesafe | Self::Chat)
    }
}

/// The choice of a judge. All but `kind` concerns hosted judges only.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JudgeSettings {
    /// Which judge answers.
    #[serde(rename = "type")]
    pub kind: JudgeType,
    /// The service's key. A local server may need none.
    pub api_key: Option<ApiKey>,
    /// The model to ask for.
    pub model: Option<String>,
    /// Where the service is.
    pub base_url: Option<BaseUrl>,
    /// Lets texts and the key cross a network unencrypted.
    pub allow_plain_http: bool,
    /// The steady pace of requests.
    pub requests_per_second: NonZeroU32,
    /// How many requests may go at once after a quiet time.
    pub burst: NonZeroU32,
    /// Whether a chat model is asked for log-probabilities.
    pub logprobs: bool,
    /// Lets the built-in judge settle the clear chunks first.
    pub only_when_unsure: bool,
    /// The built-in judge's lowest probability that counts as unsure.
    pub unsure_from: f32,
}

/// Settings that describe no judge.
#[derive(Debug, thiserror::Error)]
pub enum BadJudgeSettings {
    /// The name is not a judge's.
    #[error("the judge's type must be builtin, typesafe, chat or none")]
    UnknownType,
    /// TypeSafe's own service was chosen without a key.
    #[error("the typesafe judge needs a key: set DOORWARD_JUDGE_API_KEY, or api_key under [judge]")]
    NoKey,
    /// TypeSafe's own service was given an alias.
    #[error("judge.model must name one version, such as {}, since an alias moves", typesafe::MODEL)]
    Unpinned,
    /// The chat judge has no default service or model.
    #[error(
        "the chat judge needs a service and a model: set DOORWARD_JUDGE_BASE_URL and \
         DOORWARD_JUDGE_MODEL, or base_url and model under [judge]"
    )]
    NoChatModel,
    /// Nothing could be unsure.
    #[error("judge.unsure_from must be at least 0 and under {}", Score::THRESHOLDS[1])]
    UnsureFrom,
    /// The service cannot be called.
    #[error("judge: {0}")]
    Remote(#[from] RemoteError),
}

impl Default for JudgeSettings {
    fn default() -> Self {
        Self {
            kind: JudgeType::default(),
            api_key: None,
            model: None,
            base_url: None,
            allow_plain_http: false,
            requests_per_second: const { NonZeroU32::new(15).unwrap() },
            burst: const { NonZeroU32::new(20).unwrap() },
            logprobs: true,
            only_when_unsure: false,
            unsure_from: 0.1,
        }
    }
}

impl JudgeSettings {
    /// A scanner that asks the chosen judge, or `None` for the type `none`.
    ///
    /// Each closure is called only if it is needed. A hosted judge does its waiting on
    /// `runtime`, which must be multi-threaded, so scan on a thread that may block.
    pub fn scanner(
        &self,
        builtin: impl FnOnce() -> Arc<dyn Judge>,
        runtime: impl FnOnce() -> Handle,
    ) -> Result<Option<Scanner>, BadJudgeSettings> {
        let (wire, base) = match self.kind {
            JudgeType::None => return Ok(None),
            JudgeType::Builtin => return Ok(Some(Scanner::new(Arc::new(LocalJudge(builtin()))))),
            JudgeType::Typesafe => self.typesafe()?,
            JudgeType::Chat => self.chat()?,
        };
        let key = self.api_key.as_ref().map(|key| (key, KeyHeader::Bearer));
        let hosted = HostedJudge {
            wire,
            remote: Remote::new(base, key, self.allow_plain_http, MOST_ANSWER_BYTES)?,
            pacer: Pacer::new(self.requests_per_second, self.burst),
            runtime: runtime(),
        };
        if !self.only_when_unsure {
            return Ok(Some(Scanner::new(Arc::new(hosted))));
        }
        if !(0.0..Score::THRESHOLDS[1]).contains(&self.unsure_from) {
            return Err(BadJudgeSettings::UnsureFrom);
        }
        let cascade = Cascade::new(LocalJudge(builtin()), hosted, self.unsure_from);
        Ok(Some(Scanner::new(Arc::new(cascade))))
    }

    fn typesafe(&self) -> Result<(Box<dyn Wire>, BaseUrl), BadJudgeSettings> {
        let official = || typesafe::BASE_URL.parse().expect("the constant is a base URL");
        let base: BaseUrl = self.base_url.clone().unwrap_or_else(official);
        let model = self.model.clone().unwrap_or_else(|| typesafe::MODEL.to_owned());
        let is_official = base.is_within(typesafe::DOMAIN);
        if is_official && self.api_key.is_none() {
            return Err(BadJudgeSettings::NoKey);
        }
        if is_official && !typesafe::is_pinned(&model) {
            return Err(BadJudgeSettings::Unpinned);
        }
        Ok((Box::new(TypeSafe { model, is_official }), base))
    }

    fn chat(&self) -> Result<(Box<dyn Wire>, BaseUrl), BadJudgeSettings> {
        let chosen = self.model.clone().zip(self.base_url.clone());
        let (model, base) = chosen.ok_or(BadJudgeSettings::NoChatModel)?;
        Ok((Box::new(Chat { model, logprobs: self.logprobs }), base))
    }
}
